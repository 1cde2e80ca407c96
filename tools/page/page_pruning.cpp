#include "tools/page/page_pruning.h"

#include <fmt/format.h>

namespace callcap::html {
namespace {

constexpr size_t kMostPaths = 100'000;
constexpr size_t kMostSpans = 60'000;

size_t count_paths(const Profile& profile) {
  size_t paths = 0;
  for (const ThreadGroup& group : profile.groups) paths += group.tree.size() - 1;
  return paths;
}

// Whether there were more.
bool keep_at_most(size_t paths, const PruningOptions& pruning, Profile& profile) {
  if (count_paths(profile) <= paths) return false;
  keep_largest_paths(SortKey::named(pruning.sort, profile, SortKey::Scope::kTotal),
                     {.paths = paths}, profile);
  return true;
}

// The callees that `shape` lacks become one row under each caller.
CallTree cut_to_shape(const CallTree& tree, CallTree shape) {
  const PathIndex paths_of_shape = shape.size();
  const std::vector<PathIndex> in_shape = shape.add(tree);
  CallTree result;
  std::vector<PathIndex> targets(tree.size(), CallTree::kRoot);
  for (PathIndex index = 1; index < tree.size(); ++index) {
    const Path& path = tree[index];
    const bool is_kept = in_shape[index] < paths_of_shape;
    const bool has_kept_caller = in_shape[path.parent] < paths_of_shape;
    targets[index] = has_kept_caller
                         ? result.child(targets[path.parent],
                                        is_kept ? path.function : FunctionTable::kOtherPaths)
                         : targets[path.parent];
    result.values(targets[index]) += path.values;
  }
  return result;
}

}  // namespace

void prune_for_page(const PruningOptions& pruning, Profile& profile) {
  profile.timeline.thin_out(kMostSpans);
  prune(pruning, "", profile);
  const size_t paths = count_paths(profile);
  if (!keep_at_most(kMostPaths, pruning, profile)) return;
  profile.warnings.push_back(
      fmt::format("the page is pruned to the {} largest of {}; the others' time is in their "
                  "callers', and their calls are left out; narrow it with --focus or --thread",
                  format_count(kMostPaths), counted(paths, "path")));
}

void prune_pair_for_page(const PruningOptions& pruning, Profile& old_profile,
                         Profile& new_profile) {
  CallTree shape;
  bool is_too_large = false;
  for (const Profile* side : {&old_profile, &new_profile}) {
    Profile largest = *side;
    prune(pruning, "", largest);
    is_too_large |= keep_at_most(kMostPaths / 2, pruning, largest);
    shape.add(largest.summed_tree());
  }
  if (pruning.asks_for_less()) describe_pruning(pruning, new_profile);
  if (!is_too_large && !pruning.asks_for_less()) return;
  for (Profile* side : {&old_profile, &new_profile}) {
    for (ThreadGroup& group : side->groups) group.tree = cut_to_shape(group.tree, shape);
  }
  if (!is_too_large) return;
  new_profile.warnings.push_back(
      fmt::format("the page is pruned to the {} largest paths of each side, and sums the rest in "
                  "[other paths]; narrow it with --focus or --thread",
                  format_count(kMostPaths / 2)));
}

}  // namespace callcap::html
