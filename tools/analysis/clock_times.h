// What the clock has measured. An untimed call reads no clock, so its time is measured together
// with that of its callers. Such nodes and their callers make up a group.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

// All are without the cost of reading the clock.
struct ClockTimes {
  static constexpr uint32_t kAlone = UINT32_MAX;

  struct Node {
    double own_ns = 0;     // Measured for it alone.
    double pooled_ns = 0;  // Charged to it, but its group's.
    float removed_ns = 0;  // That cost.
    uint32_t group = kAlone;
  };

  std::vector<Node> nodes;
  std::vector<double> group_ns;
  std::vector<double> thread_ns;
  std::vector<double> hook_ns;  // By thread: what is in no node's time.
};

// For a thread that has had no event since, such as one that hangs.
double ticks_since_last_event(const RawThread& thread, const Lifetime& lifetime);

ClockTimes read_clock_times(const RawProcess& process, const Lifetime& lifetime);

}  // namespace callcap::analysis
