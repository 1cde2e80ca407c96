// The answers to all questions about one call tree. A recursion counts once in each of them.
#pragma once

#include <optional>

#include "tools/model/call_tree.h"
#include "tools/model/metric.h"

namespace callcap {

// One function over all its paths, or over those on which one caller calls it.
struct FunctionTotal {
  FunctionIndex function = 0;
  FunctionIndex caller = 0;
  Values values{};
  Cost subtree{};
  uint64_t folded_calls = 0;  // Those of `values` whose cost is in a fold.
};

// In the order of their functions, and then of their callers.
using Totals = std::vector<FunctionTotal>;
void add_totals(const Totals& more, Totals& into);

class Tree {
 public:
  // An abridged tree lacks the callees of paths that have less than this share of every metric.
  static constexpr double kSmallShare = 1e-4;
  // That is, unless a call among them was longer than this.
  static constexpr uint64_t kLongCallNs = 10'000'000;
  static bool is_small(const Cost& cost, const Cost& whole);

  // `is_cut` is by path, and empty unless some paths stand for callees that are not there.
  explicit Tree(CallTree paths = {}, std::vector<bool> is_cut = {});

  // The sum of whole trees, without what is below small paths. All its numbers are still exact.
  static Tree abridged(std::span<const Tree* const> parts);
  [[nodiscard]] bool is_whole() const { return is_cut_.empty(); }

  [[nodiscard]] const CallTree& paths() const { return paths_; }
  [[nodiscard]] CallTree take_paths() && { return std::move(paths_); }
  const Path& operator[](PathIndex path) const { return paths_[path]; }
  [[nodiscard]] PathIndex size() const { return paths_.size(); }
  [[nodiscard]] auto indexes() const { return paths_.indexes(); }
  [[nodiscard]] FunctionIndex caller_of(PathIndex path) const {
    return paths_[paths_[path].parent].function;
  }

  // With all below it.
  [[nodiscard]] const Cost& total(PathIndex path = CallTree::kRoot) const { return totals_[path]; }

  [[nodiscard]] const Children& children() const { return children_; }
  [[nodiscard]] bool is_cut(PathIndex path) const { return !is_whole() && is_cut_[path]; }
  [[nodiscard]] bool has_callees(PathIndex path) const {
    return is_cut(path) || !children_.of(path).empty();
  }

  // None if the tree lacks any of these functions' paths.
  [[nodiscard]] std::optional<PathIndex> find(std::span<const FunctionIndex> functions) const;
  [[nodiscard]] std::optional<PathIndex> heaviest_path(FunctionIndex function,
                                                       const Metric& metric) const;

  // By path: whether no caller of it has the same function. An outer call holds the cost of the
  // inner ones, so only these add up. If `among` is given, other paths are ignored.
  [[nodiscard]] std::vector<bool> outermost(const std::vector<bool>& among = {}) const;

  [[nodiscard]] const Totals& functions() const;
  // All zero for one that has no path.
  [[nodiscard]] const FunctionTotal& function(FunctionIndex function) const;

  // What the calls between this function and each other one cost, largest first. In both, the
  // other one is a total's `function`. They have no lines and no durations.
  [[nodiscard]] Totals callers_of(FunctionIndex function, const Metric& metric) const;
  [[nodiscard]] Totals callees_of(FunctionIndex function, const Metric& metric) const;

  void serialize(auto& archive) {
    archive(paths_, totals_, children_, is_cut_, functions_, calls_);
  }

 private:
  [[nodiscard]] const Totals& calls() const;
  [[nodiscard]] Totals sum_up(bool by_caller) const;

  CallTree paths_;
  std::vector<Cost> totals_;
  Children children_;
  std::vector<bool> is_cut_;
  mutable std::optional<Totals> functions_;  // These two are made when they are first asked for.
  mutable std::optional<Totals> calls_;
};

}  // namespace callcap
