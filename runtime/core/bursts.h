// Without a sampler, a thread finds out by itself where its hot calls spend their time. Each hot
// cell overflows now and then, and a burst begins: the next entries and exits take the thunk, which
// times the intervals between them. The tools multiply those by the counts.
#pragma once

#include "runtime/core/current.h"

namespace callcap::runtime {

inline bool times_itself(const Thread& thread) {
  return config.mode == Mode::kAdaptive && thread.is_sampled == 0 && timing.watchers == 0;
}

// In a window that also brings it into the runtime, to see whether the window is still wanted.
inline bool needs_early_overflows(const Thread& thread) {
  return times_itself(thread) || thread.process.get()->window != 0;
}

inline bool is_in_burst(const Thread& thread) { return thread.bursts.events_left != 0; }

// As bursts read the clock.
uint64_t read_ticks_in_order();

// For a timed entry of a thread that times itself. `now` is its stopwatch.
void note_timed_entry(Thread& thread, uint64_t now);

// For a path that is about to go untimed, whose time will be measured with its callers'.
void keep_time_so_far(Thread& thread, Node& node);

inline void note_overflow(Thread& thread) {
  ++thread.bursts.overflows;
  thread.bursts.is_due = 1;
}

void begin_burst(Thread& thread);

// These two are the first and the last that a thunk does in a burst.
void end_interval(Thread& thread);
void begin_interval(Thread& thread);

}  // namespace callcap::runtime
