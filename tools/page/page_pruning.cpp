#include "tools/page/page_pruning.h"

#include <fmt/format.h>

namespace callcap::html {
namespace {

constexpr size_t kMostPaths = 100'000;
constexpr size_t kMostSpans = 60'000;

void keep_at_most(size_t paths, const PruningOptions& pruning, Query& query) {
  keep_largest_paths(SortKey::named(pruning.sort, query, SortKey::Scope::kTotal), {.paths = paths},
                     true, query);
}

// The callees that `shape` lacks become one row under each caller.
CallTree cut_to_shape(const CallTree& tree, CallTree shape) {
  const PathIndex paths_of_shape = shape.size();
  const std::vector<PathIndex> in_shape = shape.add(tree);
  Rewritten result(tree);
  for (const PathIndex path : tree.indexes()) {
    if (in_shape[tree[path].parent] >= paths_of_shape) {
      result.move(path, result.place_of_caller(path));
    } else {
      result.keep(
          path, in_shape[path] < paths_of_shape ? tree[path].function : FunctionTable::kOtherPaths);
    }
  }
  return std::move(result.tree);
}

// All threads of all sides keep the paths that `choose` leaves in any of them, with their numbers.
template <class Choose>
void cut_alike(std::initializer_list<Query*> sides, Choose choose) {
  CallTree shape;
  for (const Query* side : sides) {
    Query largest = *side;
    choose(largest);
    for (const Query::Group& group : largest.groups) shape.add(group.tree->paths());
  }
  for (Query* side : sides) {
    for (size_t group = 0; group < side->groups.size(); ++group)
      side->replace_tree(group, cut_to_shape(side->groups[group].tree->paths(), shape));
  }
}

void cut_as_asked(const PruningOptions& pruning, std::initializer_list<Query*> sides) {
  SortKey::named(pruning.sort, **sides.begin(), SortKey::Scope::kTotal);  // It refuses a bad key.
  if (!pruning.asks_for_less()) return;
  cut_alike(sides, [&](Query& query) { prune(pruning, "", true, query); });
  describe_pruning(pruning, **sides.begin());
}

}  // namespace

void prune_for_page(const PruningOptions& pruning, Query& query) {
  query.thin_out_spans(kMostSpans);
  cut_as_asked(pruning, {&query});
  const size_t paths = query.count_paths();
  if (paths <= kMostPaths) return;
  keep_at_most(kMostPaths, pruning, query);
  query.warnings.push_back(
      {"page-pruned",
       fmt::format("the page is pruned to the {} largest of {}; the others' time is in their "
                   "callers', and their calls are left out; narrow it with --focus or --thread",
                   format_count(kMostPaths), counted(paths, "path"))});
}

void prune_pair_for_page(const PruningOptions& pruning, Query& old_query, Query& new_query) {
  cut_as_asked(pruning, {&new_query, &old_query});
  if (std::max(old_query.count_paths(), new_query.count_paths()) <= kMostPaths / 2) return;
  cut_alike({&old_query, &new_query},
            [&](Query& query) { keep_at_most(kMostPaths / 2, pruning, query); });
  new_query.warnings.push_back(
      {"page-pruned",
       fmt::format("the page is pruned to the {} largest paths of each side, and sums the rest in "
                   "[other paths]; narrow it with --focus or --thread",
                   format_count(kMostPaths / 2))});
}

}  // namespace callcap::html
