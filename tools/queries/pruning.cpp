#include "tools/queries/pruning.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/queries/filter.h"

namespace callcap {

namespace {

CallTree only_paths(const CallTree& tree, const std::vector<PathIndex>& paths) {
  std::vector<bool> kept(tree.size());
  for (PathIndex path : paths) {
    for (; path != CallTree::kRoot && !kept[path]; path = tree[path].parent) kept[path] = true;
  }
  Rewritten result(tree);
  for (const PathIndex path : tree.indexes()) {
    if (kept[path]) {
      result.keep(path, tree[path].function);
    } else {
      result.dissolve(path);
    }
  }
  return std::move(result.tree);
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

RankedTree::RankedTree(const Tree& paths, SortKey sort_key)
    : tree(paths), key(std::move(sort_key)), children_(paths.children()), reach_(paths.size()) {
  const auto own = [&](PathIndex path) {
    return key.magnitude(tree[path].values, tree.total(path));
  };
  for (PathIndex path = tree.size() - 1; path > 0; --path) {
    reach_[path] = std::max(reach_[path], own(path));
    reach_[tree[path].parent] = std::max(reach_[tree[path].parent], reach_[path]);
  }
  for (PathIndex path = 0; path < tree.size(); ++path) {
    std::ranges::sort(children_.of(path), {}, [&](PathIndex child) {
      return std::tuple(-own(child), -reach_[child], ~tree.total(child).calls, child);
    });
  }
}

double RankedTree::whole() const { return key.metric.size_of(tree.total()); }

PathLimits limits_for(const PruningOptions& pruning, const RankedTree& ranked) {
  const char* usual = pruning.all || pruning.limit != 0 ? "0" : "1%";
  return {
      minimum_amount(pruning.min.empty() ? usual : pruning.min, ranked.key.metric, ranked.whole()),
      pruning.depth, pruning.limit};
}

bool has_enough_paths(const PruningOptions& pruning, const Tree& tree, const SortKey& key) {
  if (tree.is_whole()) return true;
  // A small total may hide a large percentile, or two large amounts that cancel.
  if (key.scope == SortKey::Scope::kPercentile || !key.metric.has_shares) return false;
  const RankedTree ranked(tree, key);
  const PathLimits limits = limits_for(pruning, ranked);
  const double small = key.scope == SortKey::Scope::kLongest ? Tree::kLongCallNs + 1
                                                             : ranked.whole() * Tree::kSmallShare;
  if (limits.minimum >= small && small > 0) return true;
  const std::vector<PathIndex> shown = largest_paths(ranked, limits);
  return (limits.paths != 0 && shown.size() == limits.paths &&
          ranked.reach(shown.back()) > small) ||
         std::ranges::none_of(tree.indexes(), [&](PathIndex path) { return tree.is_cut(path); });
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

void keep_largest_paths(const SortKey& key, const PathLimits& limits, bool keeps_stalls,
                        Query& query) {
  // Each tree's paths come largest first, so the best of all are a prefix of each.
  std::vector<std::vector<PathIndex>> chosen;
  std::vector<std::pair<double, size_t>> candidates;
  for (const Query::Group& group : query.groups) {
    const RankedTree ranked(*group.tree, key);
    chosen.push_back(largest_paths(ranked, limits));
    for (const PathIndex path : chosen.back())
      candidates.emplace_back(-ranked.reach(path), chosen.size() - 1);
  }
  std::ranges::sort(candidates);
  for (; limits.paths != 0 && candidates.size() > limits.paths; candidates.pop_back())
    chosen[candidates.back().second].pop_back();
  for (size_t index = 0; index < chosen.size(); ++index) {
    const Query::Group& group = query.groups[index];
    for (const Stall& stall : query.stalls) {
      if (!keeps_stalls || !std::ranges::binary_search(group.threads, stall.thread)) continue;
      if (const auto path = group.tree->find(functions_on(query.event_paths, stall.path)))
        chosen[index].push_back(*path);
    }
    query.replace_tree(index, only_paths(group.tree->paths(), chosen[index]));
  }
}

void prune(const PruningOptions& pruning, const std::string& metric, bool keeps_stalls,
           Query& query) {
  const SortKey key = pruning.sort.empty() && !metric.empty()
                          ? SortKey{query.metric_named(metric)}
                          : SortKey::named(pruning.sort, query, SortKey::Scope::kTotal);
  if (!pruning.asks_for_less()) return;
  double whole = 0;
  for (const Query::Group& group : query.groups)
    whole += static_cast<double>(key.metric.of(group.tree->total()));
  const double minimum =
      pruning.min.empty() ? 0 : minimum_amount(pruning.min, key.metric, std::abs(whole));
  keep_largest_paths(key, {.minimum = minimum, .depth = pruning.depth, .paths = pruning.limit},
                     keeps_stalls, query);
  describe_pruning(pruning, query);
}

void describe_pruning(const PruningOptions& pruning, Query& query) {
  if (!pruning.sort.empty()) query.filters.push_back("--sort " + shell_quoted(pruning.sort));
  if (!pruning.min.empty()) query.filters.push_back("--min " + shell_quoted(pruning.min));
  if (pruning.depth != 0) query.filters.push_back(fmt::format("--depth {}", pruning.depth));
  if (pruning.limit != 0) query.filters.push_back(fmt::format("--limit {}", pruning.limit));
}

}  // namespace callcap
