// Estimates how much of a process's time the hooks took.
#pragma once

#include <vector>

#include "tools/analysis/self_times.h"

namespace callcap::analysis {

struct HookCost {
  std::vector<uint64_t> by_node;
  std::vector<uint64_t> by_thread;
  std::vector<uint64_t> outside_times;  // By thread: the part that is in no function's time.
};

HookCost estimate_hook_cost(const RawProcess& process, double ns_per_tick, const SelfTimes& times);

}  // namespace callcap::analysis
