// Lays a call tree out as lines: what is shown, what is chained and what is merged.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "tools/queries/pruning.h"

namespace callcap::views {

struct OutlineLine {
  std::vector<PathIndex>
      chain;  // Each only passes on to the next. Empty in a line of merged paths.
  Values values;
  Cost subtree;
  size_t merged_paths = 0;
  bool hides_more = false;  // It stands for all that is below it too.
  bool hot = false;
  std::string branch;  // "|  `- "
};

struct OutlineRules {
  PathLimits limits;
  size_t lines = 0;  // Shows fewer paths where it would take more lines than this. 0 is no limit.
  bool chains = true;
  bool inverted = false;     // Paths lead from a function to its callers.
  bool is_overview = false;  // Paths under the minimum may show, if they have a long call.
  size_t widest_branch = 0;
};

// From the top down.
using LineVisitor = std::function<void(const OutlineLine&)>;
void outline_tree(const RankedTree& ranked, const OutlineRules& rules, const LineVisitor& visit);

}  // namespace callcap::views
