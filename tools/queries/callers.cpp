#include "tools/queries/callers.h"

#include <algorithm>

#include "tools/queries/call_sites.h"

namespace callcap {
namespace {

// With more paths than this to turn round, the callers of small ones are left out.
constexpr size_t kManyCalls = 20'000;

// One path of a chosen function, on its way from the function to the root.
struct Walker {
  const Tree* tree;
  PathIndex next;
  FunctionIndex caller;  // What stands for the direct caller.
  Values values;
  PathIndex place = CallTree::kRoot;  // In the inverted tree.
};

// What a function's rows in folds have cost. Its folded calls share that by their weights.
struct FoldedCost {
  Cost cost;
  float weights = 0;
};

std::map<FunctionIndex, FoldedCost> folded_costs(const Tree& tree, const std::vector<bool>& chosen,
                                                 bool self_only) {
  std::map<FunctionIndex, FoldedCost> costs;
  for (const PathIndex path : tree.indexes()) {
    if (!chosen[path]) continue;
    const auto& [parent, function, values] = tree[path];
    if (!values.folded) {
      if (values.doubt.folded > 0) costs[function].weights += values.doubt.folded;
    } else if (self_only) {
      costs[function].cost += values;
    } else {
      (costs[function].cost += tree.total(path)) += values.folded->elsewhere;
    }
  }
  std::erase_if(costs, [](const auto& one) { return one.second.weights == 0; });
  return costs;
}

FunctionIndex add_site(FunctionIndex caller, const SiteShare& site, Vocabulary& vocabulary) {
  const Code::Position& position = site.in_caller();
  const std::string place =
      " at " + place_text(site.code->files[position.file].path, position.line);
  const FunctionNames plain = vocabulary.names[caller];
  const FunctionIndex added =
      vocabulary.functions.intern({.symbol = plain.full + place, .file = ""});
  if (added == vocabulary.names.size())
    vocabulary.names.push_back({plain.brief + place, plain.qualified + place, plain.full + place});
  return added;
}

void add_walkers(const Tree& tree, const FunctionSet& functions, bool self_only, bool by_site,
                 Query& query, std::vector<Walker>& walkers) {
  std::vector<bool> chosen(tree.size());
  for (const PathIndex path : tree.indexes())
    chosen[path] = contains(functions, tree[path].function) && !tree[path].values.is_above_focus;
  const std::vector<bool> is_outermost = tree.outermost(chosen);
  const auto folded = folded_costs(tree, chosen, self_only);
  for (const PathIndex path : tree.indexes()) {
    if (!chosen[path]) continue;
    const Values& own = tree[path].values;
    const auto pool = folded.find(tree[path].function);
    if (own.folded && pool != folded.end()) continue;
    Values values;
    if (self_only || is_outermost[path]) values.cost() = self_only ? own : tree.total(path);
    if (own.doubt.folded > 0 && pool != folded.end()) {
      Cost share = pool->second.cost.times(own.doubt.folded / pool->second.weights);
      share.doubt = {};
      values.cost() += share;
      values.doubt.folded = std::max(own.doubt.folded, static_cast<float>(share.ns));
    }
    values.calls = own.calls;
    values.total_sampled = self_only ? own.self_sampled : own.total_sampled;
    values.is_library = own.is_library;
    const auto sites =
        by_site ? sites_of(tree.paths(), path, query.functions) : std::vector<SiteShare>();
    if (sites.empty()) walkers.push_back({&tree, path, tree.caller_of(path), values});
    for (const SiteShare& site : sites) {
      walkers.push_back({&tree, path, add_site(tree.caller_of(path), site, query), values});
      walkers.back().values.cost() = values.times(site.share);
    }
  }
}

}  // namespace

SortKey key_for_callers(const std::string& sort, const Query& query) {
  return SortKey::named(sort, query,
                        query.focus.empty() ? SortKey::Scope::kSelf : SortKey::Scope::kTotal);
}

Tree invert(const std::vector<Query::Group>& sources, const SortKey& key, size_t most, bool by_site,
            bool abridges, Query& query) {
  FunctionSet functions = query.focus;
  if (functions.empty()) {
    functions.resize(query.functions.size());
    const auto ranked = ranked_functions(query.tree(), key);
    for (const FunctionTotal* total : ranked | std::views::take(most))
      functions[total->function] = true;
  }
  std::vector<Walker> walkers;
  for (const Query::Group& group : sources)
    add_walkers(*group.tree, functions, is_without_callees(key), by_site, query, walkers);
  abridges &= walkers.size() > kManyCalls;

  CallTree inverted;
  std::vector<Cost> totals(1);
  for (const Walker& walker : walkers) totals.front() += walker.values;
  std::vector<bool> is_cut;
  // All take one step at a time, so that a row's total is known before any goes beyond it.
  for (size_t step = 0; !walkers.empty(); ++step) {
    for (Walker& walker : walkers) {
      walker.place = inverted.child(
          walker.place, step == 1 ? walker.caller : (*walker.tree)[walker.next].function);
      walker.next = (*walker.tree)[walker.next].parent;
      inverted.values(walker.place).flags() |= walker.values;
      totals.resize(inverted.size());
      totals[walker.place] += walker.values;
    }
    if (abridges) is_cut.resize(inverted.size());
    std::erase_if(walkers, [&](const Walker& walker) {
      if (walker.next != CallTree::kRoot) {
        if (!abridges || !Tree::is_small(totals[walker.place], totals.front())) return false;
        is_cut[walker.place] = true;
      }
      inverted.values(walker.place) += walker.values;
      return true;
    });
  }
  return Tree(std::move(inverted), std::move(is_cut));
}

}  // namespace callcap
