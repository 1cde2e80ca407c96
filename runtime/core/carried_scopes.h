// A scope that one function begins and another ends is carried: when the first returns, the scope
// goes on under its caller.
#pragma once

#include "runtime/core/cases.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {

inline bool follows_scopes(const ThreadState& state) {
  return state.has_carried_scopes || has_cases;
}

// After one has begun or ended. Exits on the fast path do not know of it, so each call must take
// the thunk again.
void note_carried_scope(Thread& thread, Node& scope);

// Puts the current path inside those that are open, and outside those that have ended.
void follow_carried_scopes(Thread& thread);

}  // namespace callcap::runtime
