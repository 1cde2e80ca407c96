// The processors that callcap has a runtime for.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "common/support/strings.h"

namespace callcap::toolchain {

struct Architecture {
  std::string_view name;       // Of its runtime's directory.
  std::string_view emulation;  // As the linker's -m has it.
  const char* remedy;          // If its runtime is missing.
};

inline constexpr Architecture kArchitectures[] = {
    {"x86_64", "elf_x86_64", "use a callcap that was built on such a machine"},
    {"i386", "elf_i386", "use a callcap that was built on an x86-64 machine"},
    {"aarch64", "aarch64linux",
     "install the package callcap-cross, or build callcap again with libstdc++-12-dev-arm64-cross "
     "and binutils-aarch64-linux-gnu installed"}};

// Those whose programs this machine runs, the usual one first.
#ifdef __aarch64__
inline constexpr std::span kOwnArchitectures(kArchitectures + 2, 1);
#else
inline constexpr std::span kOwnArchitectures(kArchitectures, 2);
#endif

// Null if the flag chooses none that callcap knows.
inline const Architecture* architecture_chosen_by(std::string_view flag) {
  if (flag == "-m64") return kOwnArchitectures.data();
  if (flag == "-m32") return &kArchitectures[1];
  if (!flag.starts_with("--target=")) return nullptr;
  const std::string_view processor = flag.substr(9, flag.find('-', 9) - 9);
  if (processor == "x86_64") return kArchitectures;
  if (is_one_of(processor, {"i386", "i586", "i686"})) return &kArchitectures[1];
  return is_one_of(processor, {"aarch64", "arm64"}) ? &kArchitectures[2] : nullptr;
}

}  // namespace callcap::toolchain
