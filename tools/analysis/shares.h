// Divides a time among the nodes that were measured together. Samples decide where there are enough
// of them. Where there are not, the function's samples on its other paths do, and where those are
// few too, what was expected of it.
#pragma once

#include <span>
#include <vector>

#include "tools/model/call_tree.h"

namespace callcap::analysis {

struct Member {
  FunctionIndex function = 0;
  double seen_ns = 0;      // The weight of its samples.
  double expected_ns = 0;  // From its timed calls or its work.
  bool is_known = false;   // If not, that is good only for comparing it with its function's others.
  double coverage = 0;     // How much of its group's time the sampler was looking, from 0 to 1.
};

// The weight that each member should have in its group.
std::vector<double> weigh_members(std::span<const Member> members, double interval_ns);

}  // namespace callcap::analysis
