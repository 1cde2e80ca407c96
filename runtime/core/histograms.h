// Keeps a histogram for each path that is to be timed, and for those that are timed anyway and
// often called.
#pragma once

#include "common/recording/format/histogram.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Timing a call that takes this many times as long as a short one costs next to nothing.
inline constexpr uint64_t kShortCallsInLongOne = 25;

inline format::Histogram* histogram_of(Node& node) {
  auto* first = reinterpret_cast<format::Histogram*>(node.values.get());
  return first != nullptr && first->record.kind == format::Histogram::kKind ? first : nullptr;
}

inline format::Near<format::NodeValues>& place_for_values(Node& node) {
  format::Histogram* histogram = histogram_of(node);
  return histogram != nullptr ? histogram->values : node.values;
}

inline bool has_long_calls(Node& node) {
  const format::Histogram* histogram = histogram_of(node);
  return histogram != nullptr && histogram->calls != 0 &&
         histogram->ticks >= histogram->calls * kShortCallsInLongOne * timing.short_call_ticks;
}

// For a call that has just ended, and whose time is charged. `call` may be a link.
void count_duration(Thread& thread, Node& call, uint64_t ticks);

}  // namespace callcap::runtime
