// Reads just enough of a Clang command line to know what callcap must add to it.
#pragma once

#include <string>
#include <vector>

#include "tools/toolchain/installation.h"

namespace callcap::toolchain {

using Arguments = std::vector<std::string>;

struct Invocation {
  Arguments clang_arguments;    // As given, without callcap's options.
  Arguments callcap_arguments;  // Those that start with --callcap-.
  Architecture architecture = Architecture::kX86_64;
  bool is_static = false;
  bool has_inputs = false;
  bool links = false;  // Into a program or a shared library.
  bool links_program = false;
};

Invocation read_invocation(const Arguments& arguments);

}  // namespace callcap::toolchain
