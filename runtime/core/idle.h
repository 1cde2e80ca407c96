// In mode never, and while a process rests, the hooks follow no tree. They go round in one row,
// whose counts nobody reads.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// Below format::kDoorSlots. Threads that share one slow each other down.
uint32_t own_idle_row();

// For a call that has no node. What is current in it has room for any function's block counters.
Cursor& cursor_with_spare_counters();

// For mode never. With a stamp of 0 every cell that was never armed is a hit, so no hook takes a
// thunk again. Also mends the cell that made this call of `callee` miss, if one did.
Cursor& go_idle(const abi::Descriptor& callee);

// For a rest, which ends when the cursor's stamp is no longer `stamp`.
// Returns what it has made current.
Cell& go_idle_for_now(Cursor& cursor, uint32_t stamp, const abi::Descriptor& callee);

}  // namespace callcap::runtime
