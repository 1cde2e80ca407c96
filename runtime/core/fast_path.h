// Puts hot calls on the inline hooks' fast path, by giving them cells.
#pragma once

#include <cstdint>

#include "runtime/core/state.h"

namespace callcap::runtime {

// Returns the caller's handle, or null if there is no memory for it or a switch was flipped
// meanwhile. `epoch` is the thread's, read before whatever showed the call to be fit.
Cell* arm_call(Thread& thread, Node& caller, Node& callee, bool recording, uint32_t epoch);

}  // namespace callcap::runtime
