// Turns the ticks and samples of a process's nodes into self times.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

struct SelfTimes {
  std::vector<double> ns;            // By node, without the cost of reading the clock.
  std::vector<bool> is_sampled;      // By node: samples have a part in it.
  std::vector<uint64_t> removed_ns;  // By thread: that cost.
};

SelfTimes estimate_self_times(const RawProcess& process, const Lifetime& lifetime);

}  // namespace callcap::analysis
