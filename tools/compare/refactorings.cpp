#include "tools/compare/refactorings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tools/model/code.h"

namespace callcap::compare {
namespace {

using Kind = Refactoring::Kind;
using Call = std::pair<FunctionIndex, FunctionIndex>;

constexpr FunctionIndex kNoCaller = UINT32_MAX;
// Each round finds what the one before has uncovered, such as a helper's own helper.
constexpr int kMostRounds = 6;
constexpr double kFewestTellingCalls = 10;

// A function over all its paths. Weights are work if both sides have it, and else calls.
struct Vertex {
  bool present = false;
  double calls = 0;
  double own = 0;  // Work only.
  double total = 0;
  std::set<FunctionIndex> callers;
  std::map<FunctionIndex, double> callees;  // With what they weigh below this function.
  std::set<size_t> inlined;                 // The keys of their symbols.

  [[nodiscard]] double weight_of(FunctionIndex callee) const {
    const auto found = callees.find(callee);
    return found != callees.end() ? found->second : 0;
  }
};
using Graph = std::vector<Vertex>;

Graph graph_of(const Profile& profile, bool by_work) {
  const Metric metric(by_work ? Metric::kWork : Metric::kCalls);
  Graph graph(profile.functions.size());
  std::set<std::pair<FunctionIndex, uint64_t>> seen;
  for (const Profile::Group& group : profile.groups) {
    if (group.run != 0) continue;
    const CallTree& tree = group.tree;
    const std::vector<Cost> subtrees = sum_subtrees(tree);
    for (PathIndex index = 1; index < tree.size(); ++index) {
      const Path& path = tree[index];
      const auto total = static_cast<double>(metric.of(subtrees[index]));
      Vertex& vertex = graph[path.function];
      vertex.present = true;
      vertex.calls += static_cast<double>(path.values.calls);
      vertex.own += by_work ? static_cast<double>(metric.of(path.values)) : 0;
      vertex.total += total;
      vertex.callers.insert(path.parent != CallTree::kRoot ? tree[path.parent].function
                                                           : kNoCaller);
      if (path.parent != CallTree::kRoot)
        graph[tree[path.parent].function].callees[path.function] += total;
      for (const CodeCounts& counts : path.values.lines->all) {
        if (counts.scope != 0 || !seen.emplace(path.function, counts.code->id).second) continue;
        for (const Code::Scope& scope : counts.code->scopes)
          vertex.inlined.insert(key_of_symbol(scope.symbol));
      }
    }
  }
  return graph;
}

void rebuild(Profile& profile, const std::vector<FunctionIndex>& numbers,
             const std::set<Call>& dissolved, const std::set<Call>& raised = {}) {
  const auto rewrite = [&](const CallTree& tree) {
    Rewritten result(tree);
    for (const PathIndex path : tree.indexes()) {
      const auto& [parent, function, values] = tree[path];
      const PathIndex caller = result.place_of_caller(path);
      if (caller != CallTree::kRoot && raised.contains({result.tree[caller].function, function})) {
        result.move(path, result.tree.child(result.tree[caller].parent, function));
        continue;
      }
      if (caller == CallTree::kRoot ||
          !dissolved.contains({result.tree[caller].function, function})) {
        result.keep(path, numbers[function]);
        continue;
      }
      result.dissolve(path);
      Values& heir = result.tree.values(caller);
      heir.lines += values.lines;
      const uint64_t calls = values.is_library || values.is_inlined ? 0 : values.calls;
      heir.extras.add(Metric::kMergedCalls,
                      static_cast<int64_t>(calls) + values.extras[Metric::kMergedCalls]);
    }
    return result;
  };
  for (Profile::Group& group : profile.groups) group.tree = rewrite(group.tree).tree;
  std::erase_if(profile.slow_samples, [&](const SlowSamples& one) {
    const Path& call = profile.event_paths[one.call];
    return dissolved.contains({profile.function_at(call.parent), call.function});
  });
  profile.move_events(rewrite(profile.event_paths));
}

class Finder {
 public:
  Finder(const Profile& old_profile, const Profile& new_profile)
      : functions_(new_profile.functions),
        by_work_(old_profile.has(Metric::kWork) && new_profile.has(Metric::kWork)),
        old_(graph_of(old_profile, by_work_)),
        new_(graph_of(new_profile, by_work_)),
        numbers_(functions_.size()) {
    std::iota(numbers_.begin(), numbers_.end(), 0);
  }

  // A function that has moved, or has other parameters, keeps its plain name. A renamed one keeps
  // its callers, its calls and about its weight.
  std::vector<Refactoring> find_renamed() {
    const auto name = [&](FunctionIndex one, const Vertex&) {
      return plainest_name(functions_[one]);
    };
    pair_up([&](FunctionIndex one,
                const Vertex& vertex) { return std::pair(name(one, vertex), vertex.calls); },
            false);
    pair_up(name, false);
    for (size_t known = SIZE_MAX; known != renamed_.size();) {
      known = renamed_.size();
      pair_up([&](FunctionIndex,
                  const Vertex& vertex) { return std::pair(common_callers(vertex), vertex.calls); },
              true);
    }
    return renamed_;
  }
  [[nodiscard]] const std::vector<FunctionIndex>& new_numbers() const { return numbers_; }

  // Calls that only one side makes, and whose weight the other side has in the caller.
  [[nodiscard]] std::set<Call> find_split_off(Kind kind, const FunctionSet& named) const {
    const Graph& here = kind == Kind::kExtracted ? new_ : old_;
    const Graph& there = kind == Kind::kExtracted ? old_ : new_;
    std::set<Call> found;
    for (FunctionIndex caller = FunctionTable::kFirstReal; caller < here.size(); ++caller) {
      for (const auto& [callee, weight] : here[caller].callees) {
        if (!there[caller].present || there[caller].callees.contains(callee) || named[callee] ||
            callee == caller)
          continue;
        if (there[caller].inlined.contains(key_of_symbol(functions_[callee].symbol)) ||
            explains_loss(here[callee], weight, here[caller], there[caller]))
          found.emplace(caller, callee);
      }
    }
    return found;
  }

  // Calls that a function has taken over from its own callers.
  [[nodiscard]] std::set<Call> find_moved_calls(const FunctionSet& named) const {
    std::set<Call> found;
    for (FunctionIndex heir = FunctionTable::kFirstReal; heir < new_.size(); ++heir) {
      if (!old_[heir].present || named[heir] || new_[heir].callers.contains(kNoCaller)) continue;
      for (const auto& [callee, weight] : new_[heir].callees) {
        if (old_[heir].callees.contains(callee) || callee == heir) continue;
        double lost = 0;
        for (const FunctionIndex caller : new_[heir].callers)
          lost += old_[caller].weight_of(callee) - new_[caller].weight_of(callee);
        if (lost > weight / 2) found.emplace(heir, callee);
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::set<FunctionIndex> common_callers(const Vertex& vertex) const {
    std::set<FunctionIndex> callers;
    for (const FunctionIndex caller : vertex.callers) {
      if (caller == kNoCaller) {
        callers.insert(caller);
      } else if (old_[numbers_[caller]].present && new_[numbers_[caller]].present) {
        callers.insert(numbers_[caller]);
      }
    }
    return callers;
  }

  // Among functions that only one side has and whose keys are equal, by their weights.
  template <class Key>
  void pair_up(Key key_of, bool needs_like_weight) {
    std::map<decltype(key_of(0, old_[0])), std::array<std::multimap<double, FunctionIndex>, 2>>
        buckets;
    for (FunctionIndex one = FunctionTable::kFirstReal; one < old_.size(); ++one) {
      if (old_[one].present == new_[one].present || numbers_[one] != one) continue;
      const Vertex& vertex = old_[one].present ? old_[one] : new_[one];
      if (needs_like_weight && common_callers(vertex).empty()) continue;
      buckets[key_of(one, vertex)][old_[one].present ? 0 : 1].emplace(vertex.total, one);
    }
    for (auto& [key, sides] : buckets) {
      auto& [olds, news] = sides;
      if (!needs_like_weight && olds.size() != news.size()) continue;
      // Many calls from the same callers are evidence enough, if no other function has them.
      const bool is_only_choice = by_work_ && olds.size() == 1 && news.size() == 1 &&
                                  old_[olds.begin()->second].calls >= kFewestTellingCalls;
      for (const auto& [weight, old_one] : olds) {
        if (news.empty()) break;
        auto nearest = news.lower_bound(weight);
        if (nearest == news.end() || (nearest != news.begin() &&
                                      weight - std::prev(nearest)->first < nearest->first - weight))
          --nearest;
        const double most = std::max(weight, nearest->first);
        if (needs_like_weight && !is_only_choice &&
            std::abs(weight - nearest->first) > (by_work_ ? most / 2 : 0))
          continue;
        numbers_[old_one] = nearest->second;
        old_[nearest->second].present = true;
        renamed_.push_back({Kind::kRenamed, nearest->second, old_one});
        news.erase(nearest);
      }
    }
  }

  // Whether the caller has lost a good part of what the callee weighs: of its own work, or of calls
  // that the callee makes now. The call itself adds work, which is much in a small function.
  [[nodiscard]] bool explains_loss(const Vertex& callee, double weight, const Vertex& caller,
                                   const Vertex& other_caller) const {
    if (callee.total == 0) return false;
    const double share = weight / callee.total;
    const double scale = other_caller.calls != 0 ? caller.calls / other_caller.calls : 1;
    double own = callee.own * share;
    double explained = 0;
    for (const auto& [inner, inner_weight] : callee.callees) {
      const auto before = other_caller.callees.find(inner);
      if (before == other_caller.callees.end()) {
        own += inner_weight * share;
        continue;
      }
      const double left = caller.weight_of(inner);
      explained += std::clamp(before->second * scale - left, 0.0, inner_weight * share);
    }
    explained += std::clamp(other_caller.own * scale - caller.own, 0.0, own);
    return explained > 0 && explained >= (by_work_ ? weight : weight - callee.calls * share) / 2;
  }

  const FunctionTable& functions_;
  bool by_work_;
  Graph old_;
  Graph new_;
  std::vector<FunctionIndex> numbers_;
  std::vector<Refactoring> renamed_;
};

FunctionSet named_outright(const Patterns& patterns, const Profile& profile) {
  FunctionSet named(profile.functions.size());
  for (const std::string& pattern : patterns) {
    for (const std::string& step : steps_of(pattern)) {
      if (step.empty() || step.ends_with('*')) continue;
      const FunctionSet found = match_functions(step, profile);
      for (size_t function = 0; function < found.size(); ++function)
        named[function] = named[function] || found[function];
    }
  }
  return named;
}

}  // namespace

void undo_refactorings(const Patterns& named, Profile& old_profile, Profile& new_profile) {
  const FunctionSet kept = named_outright(named, new_profile);
  std::vector<Refactoring> all = new_profile.refactorings;
  for (int round = 0; round < kMostRounds; ++round) {
    Finder finder(old_profile, new_profile);
    const size_t known = all.size();
    const std::vector<Refactoring> renamed = finder.find_renamed();
    all.insert(all.end(), renamed.begin(), renamed.end());
    if (!renamed.empty()) {
      rebuild(old_profile, finder.new_numbers(), {});
      continue;
    }
    for (const Kind kind : {Kind::kExtracted, Kind::kInlined}) {
      const std::set<Call> calls = finder.find_split_off(kind, kept);
      for (const auto& [caller, callee] : calls) all.push_back({kind, callee, caller});
      if (!calls.empty())
        rebuild(kind == Kind::kExtracted ? new_profile : old_profile, finder.new_numbers(), calls);
    }
    if (all.size() != known) continue;
    const std::set<Call> moved = finder.find_moved_calls(kept);
    if (moved.empty()) break;
    for (const auto& [heir, callee] : moved) all.push_back({Kind::kMovedCall, callee, heir});
    rebuild(new_profile, finder.new_numbers(), {}, moved);
  }
  old_profile.refactorings = new_profile.refactorings = all;
}

}  // namespace callcap::compare
