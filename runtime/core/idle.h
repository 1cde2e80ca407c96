// In mode never the hooks follow no tree. With a stamp of 0 every cell that was never armed is a
// hit, so they go round in one row, whose counts nobody reads.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// For a call that has no node. What is current in it has room for any function's block counters.
Cursor& cursor_with_spare_counters();

// Also mends the cell that made this call of `callee` miss, if one did.
Cursor& go_idle(const abi::Descriptor& callee);

}  // namespace callcap::runtime
