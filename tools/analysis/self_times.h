// Turns the ticks and samples of a process's nodes into self times.
#pragma once

#include <span>
#include <vector>

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

struct SelfTimes {
  std::vector<double> ns;            // By node, without the cost of reading the clock.
  std::vector<float> variance;       // By node.
  std::vector<bool> is_sampled;      // By node: samples have a part in it.
  std::vector<uint64_t> removed_ns;  // By thread: that cost.
};

// For a thread that has had no event since, such as one that hangs.
double ticks_since_last_event(const RawThread& thread, const Lifetime& lifetime);

// `work` is by node, and empty or 0 where it was not counted.
SelfTimes estimate_self_times(const RawProcess& process, const Lifetime& lifetime,
                              std::span<const double> work = {});

}  // namespace callcap::analysis
