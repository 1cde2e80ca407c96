#include "tools/page/page_pruning.h"

#include <fmt/format.h>

namespace callcap::html {
namespace {

constexpr size_t kMostPaths = 100'000;
constexpr size_t kMostSpans = 60'000;

// Whether there were more.
bool keep_at_most(size_t paths, const PruningOptions& pruning, Query& query) {
  if (query.count_paths() <= paths) return false;
  keep_largest_paths(SortKey::named(pruning.sort, query, SortKey::Scope::kTotal), {.paths = paths},
                     true, query);
  return true;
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

}  // namespace

void prune_for_page(const PruningOptions& pruning, Query& query) {
  query.thin_out_spans(kMostSpans);
  prune(pruning, "", true, query);
  const size_t paths = query.count_paths();
  if (!keep_at_most(kMostPaths, pruning, query)) return;
  query.warnings.push_back(
      {"page-pruned",
       fmt::format("the page is pruned to the {} largest of {}; the others' time is in their "
                   "callers', and their calls are left out; narrow it with --focus or --thread",
                   format_count(kMostPaths), counted(paths, "path"))});
}

void prune_pair_for_page(const PruningOptions& pruning, Query& old_query, Query& new_query) {
  CallTree shape;
  bool is_too_large = false;
  for (const Query* side : {&old_query, &new_query}) {
    Query largest = *side;
    prune(pruning, "", true, largest);
    is_too_large |= keep_at_most(kMostPaths / 2, pruning, largest);
    for (const Query::Group& group : largest.groups) shape.add(group.tree->paths());
  }
  if (pruning.asks_for_less()) describe_pruning(pruning, new_query);
  if (!is_too_large && !pruning.asks_for_less()) return;
  for (Query* side : {&old_query, &new_query}) {
    side->forget_sum();
    for (Query::Group& group : side->groups)
      group.tree = std::make_shared<Tree>(cut_to_shape(group.tree->paths(), shape));
  }
  if (!is_too_large) return;
  new_query.warnings.push_back(
      {"page-pruned",
       fmt::format("the page is pruned to the {} largest paths of each side, and sums the rest in "
                   "[other paths]; narrow it with --focus or --thread",
                   format_count(kMostPaths / 2))});
}

}  // namespace callcap::html
