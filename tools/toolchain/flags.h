// What Clang needs to be told in order to put in the hooks and link the runtime.
#pragma once

#include "toolchain/invocation.h"

namespace callcap::toolchain {

// Throws Failure if one of callcap's options is wrong.
Arguments compile_flags(const Invocation& invocation);

// They belong after the objects.
Arguments link_flags(const Invocation& invocation);

}  // namespace callcap::toolchain
