// Which paths are worth showing.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tools/queries/query.h"
#include "tools/queries/sort_key.h"

namespace callcap {

// As the user gave them.
struct PruningOptions {
  std::string sort;
  std::string min;
  size_t depth = 0;  // 0 is no limit.
  size_t limit = 0;
  bool all = false;

  [[nodiscard]] bool asks_for_less() const { return !min.empty() || depth != 0 || limit != 0; }
};

// The amount that --min stands for. Throws Failure.
double minimum_amount(const std::string& text, const Metric& metric, double whole);

// A tree's paths, with the numbers that order and prune them.
class RankedTree {
 public:
  RankedTree(const Tree& tree, SortKey key);

  const Tree& tree;
  const SortKey key;

  // Largest first.
  [[nodiscard]] const Children& children() const { return children_; }

  // How much showing this path can lead to. Never more than its parent's.
  [[nodiscard]] double reach(PathIndex path) const { return reach_[path]; }
  [[nodiscard]] double whole() const;

 private:
  Children children_;
  std::vector<double> reach_;
};

struct PathLimits {
  double minimum = 0;
  size_t depth = 0;  // 0 is no limit.
  size_t paths = 0;
};

// Without --min and --limit, a screen leaves out paths under 1%.
PathLimits limits_for(const PruningOptions& pruning, const RankedTree& ranked);

// Whether no path within those limits is among those that an abridged tree lacks.
bool has_enough_paths(const PruningOptions& pruning, const Tree& tree, const SortKey& key);

// The paths within the limits, largest first, each after its parent.
std::vector<PathIndex> largest_paths(const RankedTree& ranked, const PathLimits& limits);

// Cuts the trees themselves, for outputs that do not prune as they print. What a dropped path cost
// goes to its caller. `limits.paths` holds for all trees together. With `keeps_stalls`, their paths
// stay too.
void keep_largest_paths(const SortKey& key, const PathLimits& limits, bool keeps_stalls,
                        Query& query);

// The same as the user asks, if at all. Without --sort, the size of a path is its total of
// `metric`.
void prune(const PruningOptions& pruning, const std::string& metric, bool keeps_stalls,
           Query& query);

// Adds the options to the query's filters.
void describe_pruning(const PruningOptions& pruning, Query& query);

}  // namespace callcap
