// Where the rest of callcap is. Everything is found from the tool's own path, so an install can
// move.
#pragma once

#include <filesystem>

namespace callcap::toolchain {

enum class Architecture : uint8_t { kX86_64, kI386 };

inline std::filesystem::path prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

inline std::filesystem::path plugin_path() {
  return prefix() / CALLCAP_LIBDIR / "callcap-plugin.so";
}

inline std::filesystem::path include_directory() { return prefix() / "include"; }

inline std::filesystem::path runtime_directory(Architecture architecture) {
  return prefix() / CALLCAP_LIBDIR / (architecture == Architecture::kI386 ? "i386" : "x86_64");
}

}  // namespace callcap::toolchain
