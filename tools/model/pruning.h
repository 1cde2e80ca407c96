// Which paths are worth showing.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tools/model/sort_key.h"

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
  RankedTree(const CallTree& tree, SortKey key);

  const CallTree& tree;
  const SortKey key;
  const std::vector<Subtree> subtrees;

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

// The paths within the limits, largest first, each after its parent.
std::vector<PathIndex> largest_paths(const RankedTree& ranked, const PathLimits& limits);

// Cuts the trees themselves, for outputs that do not prune as they print. What a dropped path cost
// goes to its caller. `limits.paths` holds for all trees together.
void keep_largest_paths(const SortKey& key, const PathLimits& limits, Profile& profile);

// The same as the user asks, if at all. Without --sort, the size of a path is its total of
// `metric`.
void prune(const PruningOptions& pruning, const std::string& metric, Profile& profile);

// Adds the options to the profile's filters.
void describe_pruning(const PruningOptions& pruning, Profile& profile);

}  // namespace callcap
