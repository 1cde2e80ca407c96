#include "tools/compare/changes.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace callcap::compare {
namespace {

// Counts repeat and times do not, so a change in time must be larger to be shown, or to come first.
constexpr double kSmallestShareOfTime = 0.01;
constexpr double kWeightOfTime = 0.5;

struct Yardstick {
  SortKey key;
  double whole = 0;
  double minimum = 0;
};

std::vector<Yardstick> choose_yardsticks(const Comparison& comparison,
                                         const PruningOptions& pruning) {
  std::vector<Yardstick> yardsticks;
  const auto key_of = [&](const Side& side) {
    return SortKey::named(pruning.sort, side.query, SortKey::Scope::kSelf);
  };
  if (!pruning.sort.empty() && key_of(comparison.before) == key_of(comparison.after)) {
    yardsticks.push_back({key_of(comparison.after)});
  } else {
    for (const Metric& metric : comparison.metrics())
      yardsticks.push_back({{metric, SortKey::Scope::kSelf}});
  }
  // An amount fits one metric only.
  if (!pruning.min.empty() && pruning.min.find('%') == std::string::npos) yardsticks.resize(1);
  for (Yardstick& one : yardsticks) {
    one.whole = std::max({one.key.metric.size_of(comparison.before.tree.total()),
                          one.key.metric.size_of(comparison.after.tree.total()), 1.0});
    if (!pruning.min.empty()) {
      one.minimum = minimum_amount(pruning.min, one.key.metric, one.whole);
    } else if (one.key.metric.unit == Unit::kTime && !pruning.all) {
      one.minimum = one.whole * kSmallestShareOfTime;
    }
  }
  return yardsticks;
}

// Its largest change as a share of the whole, or 0 if none is worth showing.
double score_of(PathIndex path, const Comparison& comparison,
                const std::vector<Yardstick>& yardsticks, bool shows_noise) {
  double score = 0;
  for (const Yardstick& one : yardsticks) {
    const auto value_of = [&](const Tree& run) {
      return one.key.of(run[path].values, run.total(path));
    };
    const double change = std::abs(static_cast<double>(value_of(comparison.after.tree)) -
                                   static_cast<double>(value_of(comparison.before.tree)));
    const double weight = one.key.metric.unit == Unit::kTime ? kWeightOfTime : 1;
    if (change < one.minimum || change == 0) continue;
    const bool is_shown =
        shows_noise || !comparison.has_several_runs() ||
        !is_noise(comparison.before.series(value_of), comparison.after.series(value_of));
    if (is_shown) score = std::max(score, weight * change / one.whole);
  }
  return score;
}

}  // namespace

Changes find_changes(const Comparison& comparison, const PruningOptions& pruning,
                     size_t default_limit) {
  const std::vector<Yardstick> yardsticks = choose_yardsticks(comparison, pruning);
  const Tree& tree = comparison.after.tree;
  Changes changes;
  std::vector<PathIndex> causes(tree.size(), CallTree::kRoot);
  std::vector<size_t> depths(tree.size());
  std::vector<std::pair<double, PathIndex>> scored;
  for (PathIndex path = 1; path < tree.size(); ++path) {
    const bool same_calls = comparison.before.tree[path].values.calls == tree[path].values.calls;
    causes[path] = same_calls ? path : causes[tree[path].parent];
    depths[path] = depths[tree[path].parent] + 1;
    changes.appeared += comparison.before.has_path[path] ? 0 : 1;
    changes.went += comparison.after.has_path[path] ? 0 : 1;
    const double score = score_of(path, comparison, yardsticks, pruning.all);
    if (score > 0 && (pruning.depth == 0 || depths[path] <= pruning.depth))
      scored.emplace_back(-score, path);
  }
  std::ranges::sort(scored);
  const size_t limit = pruning.limit != 0 ? pruning.limit : default_limit;
  if (limit != 0 && scored.size() > limit) {
    changes.left_out = scored.size() - limit;
    scored.resize(limit);
  }
  std::unordered_map<PathIndex, size_t> places;
  for (const auto& [score, path] : scored) {
    const auto [place, is_new] = places.try_emplace(causes[path], changes.explanations.size());
    if (is_new) changes.explanations.push_back({.cause = causes[path], .effects = {}});
    if (path != causes[path]) changes.explanations[place->second].effects.push_back(path);
  }
  return changes;
}

}  // namespace callcap::compare
