// Time is charged as self time: each timed event gives the ticks since the last one to the node
// that was current. The tools make the totals.
#pragma once

#include <cstdint>

#include "base/atomics.h"
#include "recording/format/stopwatch.h"
#include "recording/shared/clock.h"
#include "runtime/core/collector.h"
#include "runtime/core/current.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Adds the ticks from `last`, the thread's last event, to `sum`. Returns `now`.
[[gnu::always_inline]] inline uint64_t advance_clock(Thread& thread, uint64_t last, uint64_t now,
                                                     uint64_t& sum) {
  const int64_t elapsed = format::stopwatch::ticks_between(last, now);
  // If a signal handler's events came in between, they have charged this interval already.
  if (elapsed > 0 && replace_unlocked(thread.last_event, last, now)) [[likely]] {
    add_unlocked(sum, static_cast<uint64_t>(elapsed));
  }
  return now;
}

[[gnu::always_inline]] inline uint64_t advance_clock(Thread& thread, uint64_t& sum) {
  const uint64_t last = load(thread.last_event);
  const uint64_t stopwatch = load(thread.stopwatch);
  return advance_clock(thread, last,
                       format::stopwatch::is_running(stopwatch)
                           ? format::stopwatch::reading(stopwatch, read_ticks(config.clock))
                           : stopwatch,
                       sum);
}

[[gnu::always_inline]] inline uint64_t charge_time(Thread& thread, Node& node) {
  if (config.mode <= Mode::kCounts) return 0;
  add_unlocked(node.intervals, is_recording(thread) ? 1 : 0);
  const uint64_t before = node.self_ticks;
  const uint64_t now = advance_clock(thread, node.self_ticks);
  if (process.header->sampled != 0) add_unlocked(node.sampled_ticks, node.self_ticks - before);
  return now;
}

// Keeps the runtime's own slow work, done since the last charge, out of the program's numbers.
inline uint64_t skip_own_time(Thread& thread) {
  tell_watchers(&Collector::skip, thread);
  return config.mode <= Mode::kCounts ? 0 : advance_clock(thread, thread.growth_ticks);
}

[[gnu::always_inline]] inline uint64_t charge(Thread& thread, Node& node) {
  const uint64_t now = charge_time(thread, node);
  bool has_charged = false;
  for_each_collector(
      &Collector::charge, [&](auto charge) { charge(thread, node), has_charged = true; },
      timing.watchers);
  return has_charged ? skip_own_time(thread) : now;
}

}  // namespace callcap::runtime
