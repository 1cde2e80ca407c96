#include "runtime/core/bursts.h"

#include "common/recording/shared/clock.h"
#include "runtime/arch/arch.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/workspace.h"

namespace callcap::runtime {

using format::Intervals;

struct IntervalTable {
  static constexpr size_t kBuckets = 2048;

  format::Record record;
  format::Near<Intervals> buckets[kBuckets];
};

namespace {

// Most bursts only look whether the calls have become slow. Timing a long interval costs next to
// nothing, so a burst lasts for as long as they come.
constexpr uint16_t kEventsInBriefBurst = 16;
// One overflow in so many measures the short intervals. That must last, since the processor takes a
// while to predict the way into the thunks, and to cache it.
constexpr uint8_t kOverflowsPerLongBurst = 8;
constexpr uint16_t kEventsInLongBurst = 2048;
constexpr uint16_t kWarmingEvents = 512;
// Added to the stamp during a burst. Taking it back arms all cells again at once.
constexpr uint32_t kStampStep = 64;

// These are in units of a short call, which is 2 microseconds.
constexpr int64_t kLongInterval = 10;
constexpr int64_t kMillisecond = 500;
constexpr int64_t kAffordablePeriod = 2;  // Timing one call in so long costs about a fiftieth.
constexpr int64_t kLargestDebt = 10 * kMillisecond;

int64_t in_ticks(int64_t short_calls) {
  return short_calls * static_cast<int64_t>(timing.short_call_ticks);
}

uint64_t read_stopwatch(const Thread& thread) {
  return format::stopwatch::reading(load(thread.stopwatch), read_ticks_in_order());
}

// Null if there is no memory for it.
Intervals* intervals_of(Thread& thread, Node& node) {
  Workspace* workspace = workspace_of(thread);
  if (workspace != nullptr && workspace->intervals == nullptr)
    workspace->intervals = allocate_scratch<IntervalTable>(thread);
  if (workspace == nullptr || workspace->intervals == nullptr) return nullptr;
  // The hottest nodes were found first, and stay in front.
  auto* link =
      &workspace->intervals
           ->buckets[reinterpret_cast<uintptr_t>(&node) / sizeof node % IntervalTable::kBuckets];
  Intervals* found = nullptr;
  while ((found = link->get()) != nullptr && found->node.get() != &node)
    link = &found->next_in_bucket;
  if (found != nullptr && found->phase == thread.phase) return found;
  auto* added = load(process.low_on_memory) ? nullptr : allocate<Intervals>(thread, Need::kDetail);
  if (added == nullptr) return nullptr;
  added->node.set(&node);
  added->phase = thread.phase;
  added->next_in_bucket.set(found != nullptr ? found->next_in_bucket.get() : nullptr);
  publish(*added);
  link->set(added);
  return added;
}

// False if someone else has changed it, and the thread has yet to look at why.
bool move_stamp(Thread& thread, uint32_t step) {
  const uint32_t stamp = thread.seen_stamp;
  if (!replace(thread.cursor.stamp, stamp, stamp + step)) return false;
  thread.seen_stamp = stamp + step;
  return true;
}

}  // namespace

uint64_t read_ticks_in_order() {
  arch::await_earlier_instructions();
  return read_ticks(config.clock);
}

void note_timed_entry(Thread& thread, uint64_t now) {
  format::Bursts& bursts = thread.bursts;
  const int64_t elapsed = format::stopwatch::ticks_between(bursts.last_reading, now);
  if (bursts.are_needed != 0) {
    // Calls that have turned slow would take long to overflow their cells.
    if (elapsed < in_ticks(kMillisecond)) return;
    bursts.is_due = 1;
  } else {
    const int64_t left = elapsed >= 0 ? bursts.debt_ticks - elapsed : 0;
    bursts.debt_ticks = (left > 0 ? left : 0) + in_ticks(kAffordablePeriod);
    if (bursts.debt_ticks > in_ticks(kLargestDebt)) bursts.are_needed = 1;
  }
  bursts.last_reading = now;
}

void keep_time_so_far(Thread& thread, Node& node) {
  bool is_own = node.self_ticks > static_cast<uint64_t>(in_ticks(kMillisecond));
  if (is_own)
    for_each_callee(node, [&](const Node& callee) { is_own &= !callee.is(Node::kUntimed); });
  if (Intervals* intervals = is_own ? intervals_of(thread, node) : nullptr)
    add_unlocked(intervals->long_ticks, node.self_ticks);
}

void begin_burst(Thread& thread) {
  format::Bursts& bursts = thread.bursts;
  bursts.is_due = 0;
  if (!times_itself(thread) || !is_recording(thread) || is_in_burst(thread) ||
      !move_stamp(thread, kStampStep))
    return;
  bursts.is_long = bursts.overflows >= kOverflowsPerLongBurst ? 1 : 0;
  if (bursts.is_long != 0) bursts.overflows = 0;
  bursts.events_left = bursts.is_long != 0 ? kEventsInLongBurst : kEventsInBriefBurst;
}

void end_interval(Thread& thread) {
  const uint64_t now = read_stopwatch(thread);
  format::Bursts& bursts = thread.bursts;
  const int64_t ticks = format::stopwatch::ticks_between(bursts.interval_start, now);
  Cell* cell = thread.cursor.current.get();
  // A call from before the burst has ended without the thunk, unless the same cell is current.
  const bool is_whole = cell == exchange(bursts.interval_cell.pointer, nullptr) && ticks >= 0 &&
                        is_own(thread, node_of(*cell));
  uint16_t left = bursts.events_left;
  const bool is_long = ticks >= in_ticks(kLongInterval);
  const bool counts =
      is_whole && (is_long || (bursts.is_long != 0 && left < kEventsInLongBurst - kWarmingEvents));
  if (Intervals* intervals = counts ? intervals_of(thread, target_of(node_of(*cell))) : nullptr) {
    add_unlocked(is_long ? intervals->long_ticks : intervals->ticks, static_cast<uint64_t>(ticks));
    add_unlocked(intervals->count, is_long ? 0 : 1);
  }
  if (is_long && left < kEventsInBriefBurst) {
    left = kEventsInBriefBurst;
    bursts.is_long = 0;
  }
  bursts.events_left = left > 1 && times_itself(thread) && is_recording(thread) ? left - 1 : 0;
  if (!is_in_burst(thread)) move_stamp(thread, -kStampStep);
}

void begin_interval(Thread& thread) {
  thread.bursts.interval_cell.set(thread.cursor.current.get());
  thread.bursts.interval_start = read_stopwatch(thread);
}

}  // namespace callcap::runtime
