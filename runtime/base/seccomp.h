// Keeps the runtime from making a system call that a seccomp filter of the program would kill it
// for. The plugin announces each filter before it is installed, and the runtime then runs a copy of
// it on every call that it wants to make.
#pragma once

#include "common/abi/hooks.h"

namespace callcap::runtime {

// A filter that is in force already, such as a container's, is taken to allow what the runtime
// does.
void watch_for_filters();

// Returns whether that is strict mode, which also forbids reading the time-stamp counter. If the
// filter may forbid growing a mapping, `last_chance_to_grow` is called while that is still allowed.
bool expect_filter(abi::FilterCall call, const long (&arguments)[4], void (*last_chance_to_grow)());

}  // namespace callcap::runtime
