#include "tools/browse/explorer.h"

#include <algorithm>

namespace callcap::browse {

Explorer::Explorer(const Profile& profile, size_t group)
    : sum_(group == 0 && profile.groups.size() != 1
               ? std::make_unique<CallTree>(profile.summed_tree())
               : nullptr),
      tree_(sum_ ? *sum_ : profile.groups[group == 0 ? 0 : group - 1].tree),
      subtrees_(sum_subtrees(tree_)),
      children_(tree_),
      totals_(profile.functions.size()) {
  add_function_totals(tree_, subtrees_, children_, totals_, &is_outermost_);
}

std::vector<PathIndex> Explorer::callees(PathIndex path, const Metric& metric) const {
  std::vector<PathIndex> paths(children_.of(path).begin(), children_.of(path).end());
  std::ranges::stable_sort(paths, std::greater(),
                           [&](PathIndex one) { return std::abs(metric.total(subtrees_[one])); });
  return paths;
}

PathIndex Explorer::heaviest_path(FunctionIndex function, const Metric& metric) const {
  PathIndex best = CallTree::kRoot;
  for (PathIndex path = 1; path < tree_.size(); ++path) {
    if (tree_[path].function == function &&
        (best == CallTree::kRoot || metric.total(subtrees_[path]) > metric.total(subtrees_[best])))
      best = path;
  }
  return best;
}

PathIndex Explorer::find(const std::vector<FunctionIndex>& functions) const {
  PathIndex path = CallTree::kRoot;
  for (const FunctionIndex function : functions) {
    const std::span<const PathIndex> callees = children_.of(path);
    const auto next =
        std::ranges::find(callees, function, [&](PathIndex one) { return tree_[one].function; });
    if (next == callees.end()) break;
    path = *next;
  }
  return path;
}

std::vector<FunctionTotal> Explorer::neighbours(FunctionIndex function, bool callers,
                                                const Metric& metric) const {
  std::map<FunctionIndex, FunctionTotal> sums;
  const auto add = [&](FunctionIndex other, PathIndex call) {
    FunctionTotal& sum = sums[other];
    sum.function = other;
    sum.values += tree_[call].values;
    // A recursion may pass through the same call again, which the outer one's total holds.
    const FunctionIndex caller = tree_[tree_[call].parent].function;
    for (PathIndex above = is_outermost_[call] ? CallTree::kRoot : tree_[call].parent;
         above != CallTree::kRoot; above = tree_[above].parent) {
      if (tree_[above].function == tree_[call].function &&
          tree_[tree_[above].parent].function == caller)
        return;
    }
    sum.subtree += subtrees_[call];
  };
  for (PathIndex path = 1; path < tree_.size(); ++path) {
    if (tree_[path].function != function) continue;
    if (callers && tree_[path].parent != CallTree::kRoot)
      add(tree_[tree_[path].parent].function, path);
    for (const PathIndex callee : callers ? std::span<const PathIndex>() : children_.of(path))
      add(tree_[callee].function, callee);
  }
  std::vector<FunctionTotal> all;
  all.reserve(sums.size());
  for (auto& [other, sum] : sums) all.push_back(std::move(sum));
  std::ranges::stable_sort(all, std::greater(),
                           [&](const FunctionTotal& one) { return metric.total(one.subtree); });
  return all;
}

}  // namespace callcap::browse
