// Runs the compilers' programs, to ask them something.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace callcap::toolchain {

using Arguments = std::vector<std::string>;

// A path under which programs that we execute find this text.
std::string file_in_memory(const std::string& text);

struct Answer {
  bool has_succeeded = false;
  std::string output;
  std::string errors;
};

// The program is looked for on PATH, unless it has a slash.
Answer ask_program(const Arguments& command);

}  // namespace callcap::toolchain
