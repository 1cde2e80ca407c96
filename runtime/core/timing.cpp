#include "runtime/core/timing.h"

#include "runtime/core/callers.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {

uint32_t catch_up_with_stamp(Thread& thread) {
  uint32_t stamp = thread.seen_stamp + format::StackRequest::kStampStep;
  if (compare_exchange(thread.cursor.stamp, stamp, thread.seen_stamp)) {
    thread.ticks_to_stack_sample = -1;
    return stamp - format::StackRequest::kStampStep;
  }
  const bool is_sampled = load(process.header->sampled) != 0;
  // Hot calls have read no clock for all this time, and only the sampler that left knows of them.
  if (thread.is_sampled != 0 && !is_sampled) {
    charge_time(thread, current_node(thread));
    if (config.mode == Mode::kAdaptive && thread.untimed_paths != 0)
      thread.bursts.is_due = thread.bursts.are_needed = 1;
  }
  thread.is_sampled = is_sampled ? 1 : 0;
  thread.phase = static_cast<uint8_t>(load(process.header->phase));
  thread.seen_stamp = stamp;
  if (timing.uses_counter != 0 && timing.watchers == 0 && !timing.has_timed_functions &&
      !is_adaptive(thread) && !doubts_paths(local()) && load(process.header->window) == 0)
    store(thread.cursor.timing_stamp, stamp + thread.has_folds);

  // A call that began while the thread was stopped may have ended since, without a timed exit.
  Cell* at_start = thread.cursor.at_start.at(exchange(thread.cursor.at_start.distance, 0));
  if (at_start != nullptr && is_own(thread, node_of(*at_start)))
    charge_time(thread, target_of(node_of(*at_start)));
  return stamp;
}

uint64_t charge_watchers(Thread& thread, Node& node, uint64_t now) {
  bool has_charged = false;
  for_each_collector(
      &Collector::charge, [&](auto charge) { charge(thread, node), has_charged = true; },
      timing.watchers);
  return has_charged ? skip_own_time(thread) : now;
}

}  // namespace callcap::runtime
