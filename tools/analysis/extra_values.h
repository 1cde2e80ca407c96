// The optional metrics of a process's nodes: allocations, counters and samples.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/metric.h"

namespace callcap::analysis {

// `values` is by node.
void add_extra_values(const RawProcess& process, Vocabulary& names, std::vector<Values>& values);

}  // namespace callcap::analysis
