// How the tests build for AArch64, and run the result.
#pragma once

namespace callcap::test {

inline constexpr const char* kForAArch64 = "--target=aarch64-linux-gnu";
// With SVE and branch protection. The architecture's own signatures are too slow to emulate.
inline constexpr const char* kEmulator =
    "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max,pauth-impdef=on";

}  // namespace callcap::test
