// In mode never the hooks follow no tree. With a stamp of 0 every cell that was never armed is a
// hit, so they go round in one row, whose counts nobody reads.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// Also mends the cell that made this call of `callee` miss, if one did.
Cursor& go_idle(const abi::Descriptor& callee);

}  // namespace callcap::runtime
