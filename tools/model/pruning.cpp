#include "tools/model/pruning.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/model/frame_filter.h"

namespace callcap {

namespace {

CallTree only_paths(const CallTree& tree, const std::vector<PathIndex>& paths) {
  std::vector<bool> kept(tree.size());
  for (const PathIndex path : paths) kept[path] = true;
  CallTree result;
  std::vector<PathIndex> targets(tree.size(), CallTree::kRoot);
  for (PathIndex index = 1; index < tree.size(); ++index) {
    const Path& path = tree[index];
    PathIndex& target = targets[index] = targets[path.parent];
    if (kept[index]) {
      target = result.child(target, path.function);
      result.values(target) += path.values;
    } else {
      if (target == CallTree::kRoot) target = result.child(target, FunctionTable::kHidden);
      give_cost_to_caller(path.values, result.values(target));
    }
  }
  return result;
}

}  // namespace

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

void keep_largest_paths(const SortKey& key, const PathLimits& limits, Profile& profile) {
  // Each tree's paths come largest first, so the best of all are a prefix of each.
  std::vector<std::vector<PathIndex>> chosen;
  std::vector<std::pair<double, size_t>> candidates;
  for (const ThreadGroup& group : profile.groups) {
    const RankedTree ranked(group.tree, key);
    chosen.push_back(largest_paths(ranked, limits));
    for (const PathIndex path : chosen.back())
      candidates.emplace_back(-ranked.reach(path), chosen.size() - 1);
  }
  std::ranges::sort(candidates);
  for (; limits.paths != 0 && candidates.size() > limits.paths; candidates.pop_back())
    chosen[candidates.back().second].pop_back();
  for (size_t index = 0; index < chosen.size(); ++index) {
    profile.groups[index].tree = only_paths(profile.groups[index].tree, chosen[index]);
  }
}

void prune(const PruningOptions& pruning, const std::string& metric, Profile& profile) {
  const SortKey key = pruning.sort.empty() && !metric.empty()
                          ? SortKey{profile.metric_named(metric)}
                          : SortKey::named(pruning.sort, profile, SortKey::Scope::kTotal);
  if (!pruning.asks_for_less()) return;
  double whole = 0;
  for (const ThreadGroup& group : profile.groups)
    whole += static_cast<double>(key.metric.total(sum_subtrees(group.tree).front()));
  const double minimum =
      pruning.min.empty() ? 0 : minimum_amount(pruning.min, key.metric, std::abs(whole));
  keep_largest_paths(key, {.minimum = minimum, .depth = pruning.depth, .paths = pruning.limit},
                     profile);
  describe_pruning(pruning, profile);
}

void describe_pruning(const PruningOptions& pruning, Profile& profile) {
  if (!pruning.sort.empty()) profile.filters.push_back("--sort " + shell_quoted(pruning.sort));
  if (!pruning.min.empty()) profile.filters.push_back("--min " + shell_quoted(pruning.min));
  if (pruning.depth != 0) profile.filters.push_back(fmt::format("--depth {}", pruning.depth));
  if (pruning.limit != 0) profile.filters.push_back(fmt::format("--limit {}", pruning.limit));
}

}  // namespace callcap
