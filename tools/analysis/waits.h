// Divides nodes' self times by what samples saw: blocked or running, and in a library or not.
#pragma once

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

// A part of a node's self time.
struct TimeShare {
  NodeIndex node = 0;
  uint64_t ns = 0;
  uint64_t blocked_ns = 0;
  std::optional<Function> library_function{};  // If it was spent in code without hooks.
};

// `values` is by node.
std::vector<TimeShare> estimate_waits(const RawProcess& raw, const std::vector<Values>& values);

}  // namespace callcap::analysis
