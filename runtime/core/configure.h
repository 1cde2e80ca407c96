// Reads the environment and joins a recording, once for each program.
#pragma once

namespace callcap::runtime {

// Fills in `config`. On any failure it warns and leaves the mode at never.
void configure();

// Lets programs that this one executes join the same recording, wherever they run.
void export_recording_to_children();

}  // namespace callcap::runtime
