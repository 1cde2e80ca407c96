// The optional metrics of a process's nodes: allocations, counters and samples.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/metric.h"

namespace callcap::analysis {

// The metric of that name in `metrics`, added if it is new. All processes share the list.
size_t index_in(std::vector<Metric>& metrics, Metric metric);

// `values` is by node.
void add_extra_values(const RawProcess& process, std::vector<Metric>& metrics,
                      std::vector<Values>& values);

}  // namespace callcap::analysis
