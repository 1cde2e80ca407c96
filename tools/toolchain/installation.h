// Where the rest of callcap is. Everything is found from the tool's own path, so an install can
// move.
#pragma once

#include <filesystem>

#include "tools/toolchain/arch/architectures.h"

namespace callcap::toolchain {

inline std::filesystem::path prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

inline std::filesystem::path plugin_path() {
  return prefix() / CALLCAP_LIBDIR / "callcap-plugin.so";
}

inline std::filesystem::path include_directory() { return prefix() / "include"; }

inline std::filesystem::path runtime_directory(const Architecture& architecture) {
  return prefix() / CALLCAP_LIBDIR / architecture.name;
}

}  // namespace callcap::toolchain
