// What Clang needs to be told in order to put in the hooks and link the runtime.
#pragma once

#include "tools/toolchain/invocation.h"

namespace callcap::toolchain {

// Throws Failure if one of callcap's options is wrong. `is_wrapper`: this process will execute
// Clang, with these before all of the user's.
Arguments compile_flags(const Invocation& invocation, bool is_wrapper);

// As the plugin reads them, and with its checksum.
std::string encoded_options(const Invocation& invocation);
// Puts them where the plugin finds them in lld, if this process starts that.
void export_options(const std::string& encoded);
// Does the same for Flang, and gives the flags that go before the user's.
Arguments prepare_flang(const Invocation& invocation);
// Flang does not know -Xlinker.
Arguments without_xlinker(const Arguments& flags);

// Builds pass one set of flags to every step, often with -Werror.
Arguments allowed_to_go_unused(Arguments flags);

// They belong after the objects, and suit GCC too.
Arguments link_flags(const Link& link);

// For a wrapper, after the user's. They make build systems and compiler caches see exclusion files.
Arguments dependency_flags(const Invocation& invocation);

}  // namespace callcap::toolchain
