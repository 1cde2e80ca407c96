// A path under a fold lacks the calls that led to it. So now and then the thread looks at its own
// stack, and notes which functions are there. The tools add that share of the time to their totals.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// For a thread that has folded a recursion. The sampler asks for samples, and without one the
// thread's timed events count down to the next.
void begin_stack_samples(Thread& thread);

// At the end of an entry, with its token, or else before an exit. The token may change: a caller
// that has been given a path of its own goes on there.
void take_stack_sample(Thread& thread, uintptr_t* token);

[[gnu::always_inline]] inline void sample_stack_if_due(Thread& thread, uintptr_t* token) {
  if (thread.ticks_to_stack_sample < 0) [[unlikely]] {
    take_stack_sample(thread, token);
  }
}

// At the end of an entry, in a thread with folds.
void walk_stack_if_awaited(Thread& thread, uintptr_t& token);

// `ticks` have been charged to the node.
[[gnu::always_inline]] inline void count_down_to_stack_sample(Thread& thread, Node& node,
                                                              int64_t ticks) {
  if (thread.is_sampled != 0) return;
  thread.ticks_to_stack_sample -= ticks;
  if (thread.ticks_to_stack_sample < 0) [[unlikely]] {
    thread.stack_request.node.set(&node);
  }
}

}  // namespace callcap::runtime
