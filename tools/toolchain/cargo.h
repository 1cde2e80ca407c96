// Has Cargo build with hooks.
//
// Stable rustc loads no plugin. So it only translates each crate to bitcode, and lld then compiles
// that as Clang would a file of C, with the plugin.
#pragma once

#include "tools/toolchain/invocation.h"

namespace callcap::toolchain {

// Sets the variables that lead Cargo back to callcap, and returns its command. Throws Failure.
Arguments prepare_cargo(const Arguments& arguments);

// For a command of rustc, as Cargo hands it to a wrapper.
Arguments prepare_rustc(const Arguments& given);

// Whether this process compiles C for a build script or a macro, which must have no hooks.
bool is_part_of_cargo_itself();

}  // namespace callcap::toolchain
