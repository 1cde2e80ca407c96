// What a linker has been told by the end of its command, where the runtime's flags go.
#pragma once

#include <string>
#include <vector>

namespace callcap::toolchain {

struct LinkerState {
  bool takes_only_archives = false;
  bool has_open_group = false;
  // By the first mention of libc, which is the one that provides its symbols.
  bool has_static_libc = false;
  bool has_shared_libc = false;
  std::vector<std::string> system_libraries;  // libc and libgcc, each as one word.
};

LinkerState linker_state_after(const std::vector<std::string>& command);

}  // namespace callcap::toolchain
