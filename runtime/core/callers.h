// Keeps calls under their true callers where code without hooks has moved control: by a longjmp, an
// exception or a switch of stacks. docs/design.md explains how.
#pragma once

#include "runtime/arch/call.h"
#include "runtime/core/carried_scopes.h"
#include "runtime/core/current.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {

// An entry, as the thunk sees it.
struct Arrival {
  const abi::Descriptor& callee;
  const char* hook_address;
  arch::Call call;
};

enum class Origin : uint8_t { kHookedCode, kCallback, kNewFiber };

// Set once a callback has found the calls before it gone. From then on, those that could be
// mistaken for the callees of such calls stay off the fast path.
[[gnu::visibility("hidden")]] inline constinit bool doubts_callbacks = false;
[[gnu::visibility("hidden")]] inline constinit bool has_fibers = false;

// Set once stacks have been switched in a call that no test follows. From then on, every call of a
// function that may switch takes the thunk, which looks at where the stack is.
[[gnu::visibility("hidden")]] inline constinit bool has_untested_switches = false;

inline bool doubts_paths(const ThreadState& state) {
  return doubts_callbacks || has_untested_switches || follows_scopes(state);
}

// Whether the thread is on a stack that it was not on at its last entry or exit, or may be.
inline bool may_have_switched(ThreadState& state, uintptr_t address) {
  constexpr uintptr_t kLessThanAnyStack = 4096;
  if (address + kLessThanAnyStack < state.stack_low ||
      address > state.stack_high + kLessThanAnyStack) {
    state.stack_low = state.stack_high = address;
    return true;
  }
  if (address < state.stack_low) state.stack_low = address;
  if (address > state.stack_high) state.stack_high = address;
  return false;
}

inline bool is_in_known_code_of(const Function& function, const char* return_address) {
  return return_address > function.code_begin.pointer &&
         return_address <= function.code_end.pointer;
}

// Code with hooks keeps the path right, so a call from there needs no look at the stack.
inline bool is_from_hooked_code(const Node& caller, const Arrival& arrival) {
  const Function* function = caller.function.get();
  return function != nullptr && is_in_known_code_of(*function, arrival.call.return_address) &&
         !is_opened_by_hand(*function);
}

// Makes the true caller current, as far as that can be known.
Origin find_caller(Thread& thread, const Arrival& arrival, bool may_have_switched);

// Makes the function current that has called the thunk.
void find_own_path(Thread& thread);

void note_unusual_origin(Thread& thread, Node& callee, Origin origin);

inline void warm(Node& node) {
  if (node.heat < kCallsToProveHot && node.heat != kMayBeCallback)
    node.heat += node.heat + 1 == kMayBeCallback ? 2 : 1;
}

// Counts the call towards the trust that puts its path on the fast path.
inline void note_origin(Thread& thread, Node& callee, Origin origin) {
  if (origin != Origin::kHookedCode || doubts_callbacks || has_untested_switches) [[unlikely]] {
    note_unusual_origin(thread, callee, origin);
  } else {
    warm(callee);
  }
}

// Control has left the current path for `cell`, which is the thread's own. It may come back if
// `was_suspended`, and the function that is left will then say so.
void change_path(Thread& thread, Cell& cell, bool was_suspended);

// Past the scopes and pairs that its function has opened.
Node& owner_of(Node& node);

}  // namespace callcap::runtime
