// Time is charged as self time: each timed event gives the ticks since the last one to the node
// that was current. The tools make the totals.
#pragma once

#include <cstdint>

#include "common/base/atomics.h"
#include "common/recording/format/stopwatch.h"
#include "common/recording/shared/clock.h"
#include "runtime/core/collector.h"
#include "runtime/core/current.h"
#include "runtime/core/phases.h"
#include "runtime/core/stack_samples.h"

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
  const bool is_running = format::stopwatch::is_running(stopwatch);
  return advance_clock(
      thread, last,
      is_running ? format::stopwatch::reading(stopwatch, read_ticks(config.clock)) : stopwatch,
      sum);
}

[[gnu::always_inline]] inline uint64_t charge_time(Thread& thread, Node& node) {
  if (config.mode <= Mode::kCounts) return 0;
  prepare_change(thread, node);
  const uint64_t last = load(thread.last_event);
  const uint64_t now = advance_clock(thread, node.self_ticks);
  count_down_to_stack_sample(thread, node, format::stopwatch::ticks_between(last, now));
  return now;
}

uint32_t catch_up_with_stamp(Thread& thread);

// Takes note of what others have done to the thread: a flip, a new phase. Returns its stamp.
[[gnu::always_inline]] inline uint32_t catch_up(Thread& thread) {
  const uint32_t stamp = load(thread.cursor.stamp);
  if (stamp != thread.seen_stamp) [[unlikely]] {
    return catch_up_with_stamp(thread);
  }
  return stamp;
}

// Keeps the runtime's own slow work, done since the last charge, out of the program's numbers.
inline uint64_t skip_own_time(Thread& thread) {
  tell_watchers(&Collector::skip, thread);
  return config.mode <= Mode::kCounts ? 0 : advance_clock(thread, thread.growth_ticks);
}

// For a record that passes to a new thread. The time since the last one ended is nobody's.
inline void skip_vacancy(Thread& thread) {
  uint64_t ticks = 0;
  if (config.mode > Mode::kCounts) advance_clock(thread, ticks);
}

// Like skip_own_time, for a path that was added since `start`, the last event.
inline uint64_t skip_growth(Thread& thread, uint64_t start) {
  const uint64_t now = skip_own_time(thread);
  // It moves towards the median, which the rare long one does not disturb.
  const int64_t ticks = format::stopwatch::ticks_between(start, now) - timing.clock_read_ticks;
  thread.usual_growth_ticks += ticks > thread.usual_growth_ticks ? 1
                               : thread.usual_growth_ticks > 0   ? -1
                                                                 : 0;
  return now;
}

inline void skip_usual_growth(Thread& thread) {
  add_unlocked(thread.last_event, uint64_t{thread.usual_growth_ticks} << format::stopwatch::kShift);
  add_unlocked(thread.growth_ticks, thread.usual_growth_ticks);
}

uint64_t charge_watchers(Thread& thread, Node& node, uint64_t now);

[[gnu::always_inline]] inline uint64_t charge(Thread& thread, Node& node) {
  catch_up(thread);
  const uint64_t now = charge_time(thread, node);
  return timing.watchers == 0 ? now : charge_watchers(thread, node, now);
}

// `start` and `end` are readings of the thread's stopwatch.
[[gnu::always_inline]] inline void note_duration(Thread& thread, Node& node, uint64_t start,
                                                 uint64_t end) {
  const int64_t ticks = format::stopwatch::ticks_between(start, end);
  prepare_change(thread, node);
  if (ticks <= node.longest) return;
  const uint32_t shortened = format::shorten_ticks(static_cast<uint64_t>(ticks));
  if (shortened > node.longest) node.longest = shortened;
}

}  // namespace callcap::runtime
