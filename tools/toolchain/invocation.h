// What a Clang command line will do, as far as callcap must add to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/toolchain/installation.h"
#include "tools/toolchain/programs.h"

namespace callcap::toolchain {

struct Invocation {
  Arguments clang_arguments;    // As given, without callcap's options.
  Arguments callcap_arguments;  // Those that start with --callcap-.
  Arguments words;              // All, with response files read.
};

// Whether a command line has one of these words.
bool has_any(const Arguments& words, std::initializer_list<std::string_view> wanted);

Invocation read_invocation(const Arguments& arguments);
// To every wrapper that this process starts, however indirectly.
void pass_on_options(const Invocation& invocation);
std::optional<std::string> exclusion_file_in(const std::string& argument);

// The link of a program or a shared library.
struct Link {
  const Architecture* architecture = kOwnArchitectures.data();
  bool is_static = false;
  bool is_program = false;
  bool is_freestanding = false;    // It has no libc, which the runtime needs.
  bool wants_archives = false;     // The user's flags have left the linker in -Bstatic.
  bool has_open_group = false;     // They have left a --start-group open.
  bool is_probe_by_cmake = false;  // CMake learns from it what to add where another compiler links.
  // libc and libgcc, if the user links them by hand. The runtime then needs them again after it.
  Arguments own_libc{};
};

// Asks Clang's driver, unless the command plainly stops before the link. None also for a partial
// link, whose result gets the runtime when it is linked again, and for other targets.
std::optional<Link> find_link(const char* clang, const Invocation& invocation);

}  // namespace callcap::toolchain
