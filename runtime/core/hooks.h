#pragma once

#include <cstdint>

#include "recording/format/stopwatch.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Counts a call that no node could take.
void count_lost_call(Thread* thread);

// `start` and `end` are readings of the node's thread's clock.
inline void note_duration(Node& node, uint64_t start, uint64_t end) {
  const int64_t ticks = format::stopwatch::ticks_between(start, end);
  if (ticks > static_cast<int64_t>(node.longest_ticks)) {
    node.longest_ticks = static_cast<uint64_t>(ticks);
  }
}

}  // namespace callcap::runtime
