// Estimates how much of a process's time the hooks took.
#pragma once

#include <vector>

#include "tools/analysis/times.h"

namespace callcap::analysis {

struct HookCost {
  std::vector<uint64_t> by_node;
  std::vector<uint64_t> by_thread;
};

HookCost estimate_hook_cost(const RawProcess& process, double ns_per_tick, const Times& times);

}  // namespace callcap::analysis
