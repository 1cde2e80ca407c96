#include "model/pruning.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "support/failure.h"

namespace callcap {

double minimum_amount(const std::string& text, const Metric& metric, double whole) {
  std::string_view rest = text;
  const std::optional<Quantity> quantity = take_quantity(rest);
  if (!quantity || !rest.empty() || quantity->value < 0) {
    throw Failure("--min '{}' is not an amount; give a share or a quantity, such as 1% or 2ms",
                  text);
  }
  if (quantity->is_percent) return whole * quantity->value / 100;
  const bool needs_unit = metric.unit == Unit::kTime && quantity->value != 0;
  if (quantity->unit ? quantity->unit != metric.unit : needs_unit) {
    constexpr const char* kExamples[] = {"1000", "2ms", "64KiB"};
    throw Failure("--min '{}' does not fit the metric {}; write 1% or {}, or change --sort", text,
                  metric.name, kExamples[static_cast<size_t>(metric.unit)]);
  }
  return quantity->in(metric.unit);
}

RankedTree::RankedTree(const CallTree& paths, SortKey sort_key)
    : tree(paths),
      key(std::move(sort_key)),
      subtrees(sum_subtrees(paths)),
      children_(paths),
      reach_(paths.size()) {
  const auto own = [&](PathIndex path) { return key.magnitude(tree[path].values, subtrees[path]); };
  for (PathIndex path = tree.size() - 1; path > 0; --path) {
    reach_[path] = std::max(reach_[path], own(path));
    reach_[tree[path].parent] = std::max(reach_[tree[path].parent], reach_[path]);
  }
  for (PathIndex path = 0; path < tree.size(); ++path) {
    std::ranges::sort(children_.of(path), {}, [&](PathIndex child) {
      return std::tuple(-own(child), -reach_[child], ~subtrees[child].calls, child);
    });
  }
}

double RankedTree::whole() const {
  return std::abs(static_cast<double>(key.metric.total(subtrees[CallTree::kRoot])));
}

std::vector<PathIndex> largest_paths(const RankedTree& ranked, const PathLimits& limits) {
  struct Candidate {
    double reach;
    PathIndex path;
    size_t depth;

    bool operator<(const Candidate& other) const {
      return std::tie(reach, other.path) < std::tie(other.reach, path);
    }
  };
  std::priority_queue<Candidate> candidates;
  const auto offer_children = [&](PathIndex parent, size_t depth) {
    if (limits.depth != 0 && depth > limits.depth) return;
    for (const PathIndex child : ranked.children().of(parent)) {
      if (ranked.reach(child) >= limits.minimum)
        candidates.push({ranked.reach(child), child, depth});
    }
  };
  std::vector<PathIndex> chosen;
  offer_children(CallTree::kRoot, 1);
  while (!candidates.empty() && (limits.paths == 0 || chosen.size() < limits.paths)) {
    const Candidate next = candidates.top();
    candidates.pop();
    chosen.push_back(next.path);
    offer_children(next.path, next.depth + 1);
  }
  return chosen;
}

}  // namespace callcap
