#pragma once

namespace callcap {

// Parses the arguments and runs the command that they name. Returns its exit status.
int run_command_line(int argc, char** argv);

}  // namespace callcap
