// Time is charged as self time: each timed event gives the ticks since the last one to the node
// that was current. The tools make the totals.
#pragma once

#include <cstdint>

#include "collect/counters.h"
#include "common/atomics.h"
#include "common/clock.h"
#include "core/current.h"
#include "core/state.h"
#include "format/gate.h"

namespace callcap::runtime {

// Adds the ticks from `last`, the thread's last event, to `sum`. Returns `now`.
[[gnu::always_inline]] inline uint64_t advance_clock(Thread& thread, uint64_t last, uint64_t now,
                                                     uint64_t& sum) {
  const int64_t elapsed = format::gate::ticks_between(last, now);
  // If a signal handler's events came in between, they have charged this interval already.
  if (elapsed > 0 && replace_unlocked(thread.last_event, last, now)) [[likely]] {
    add_unlocked(sum, static_cast<uint64_t>(elapsed));
  }
  return now;
}

[[gnu::always_inline]] inline uint64_t advance_clock(Thread& thread, uint64_t& sum) {
  const uint64_t last = load(thread.last_event);
  const uint64_t gate = load(thread.gate);
  return advance_clock(
      thread, last,
      format::gate::is_open(gate) ? format::gate::reading(gate, read_ticks(image.clock)) : gate,
      sum);
}

[[gnu::always_inline]] inline uint64_t charge_time(Thread& thread, Node& node) {
  if (image.mode <= Mode::kCounts) return 0;
  add_unlocked(node.intervals, is_recording(thread) ? 1 : 0);
  return advance_clock(thread, node.self_ticks);
}

// Keeps the runtime's own slow work, done since the last charge, out of the program's numbers.
inline uint64_t skip_own_time(Thread& thread) {
  if ((image.extra_work & kReadCounters) != 0) skip_own_counts(thread);
  return image.mode <= Mode::kCounts ? 0 : advance_clock(thread, thread.growth_ticks);
}

[[gnu::always_inline]] inline uint64_t charge(Thread& thread, Node& node) {
  const uint64_t now = charge_time(thread, node);
  if ((image.extra_work & kReadCounters) == 0) [[likely]] {
    return now;
  }
  charge_counters(thread, node);
  return skip_own_time(thread);
}

}  // namespace callcap::runtime
