// The outline of a call tree in a few rows, however deep and wide the tree is.
#pragma once

#include "tools/model/metric.h"
#include "tools/queries/tree.h"

namespace callcap::views {

struct DigestRow {
  // Each passes most of its cost on to the next, and the numbers are those of the last. Empty in a
  // row that sums smaller callees.
  std::vector<PathIndex> chain;
  size_t depth = 0;
  size_t smaller_callees = 0;
  Cost smaller;
};

std::vector<DigestRow> digest_tree(const Tree& tree, const Metric& metric, size_t most_rows);

}  // namespace callcap::views
