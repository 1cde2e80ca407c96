#include "tools/queries/openmp.h"

#include <algorithm>
#include <set>

namespace callcap {
namespace {

struct Region {
  std::set<std::vector<FunctionIndex>> entries;  // The paths of its callers.
  bool has_pool_threads = false;
};

bool is_parallel_region(const Function& function) {
  return function.symbol.find(".omp_outlined") != std::string::npos ||
         function.symbol.find("..omp_par") != std::string::npos;
}

std::map<FunctionIndex, Region> find_regions(const Profile& profile) {
  FunctionSet is_region(profile.functions.size());
  for (FunctionIndex function = 0; function < is_region.size(); ++function)
    is_region[function] = is_parallel_region(profile.functions[function]);
  std::map<FunctionIndex, Region> regions;
  for (const Profile::Group& group : profile.groups) {
    for (PathIndex index = 1; index < group.tree.size(); ++index) {
      const Path& path = group.tree[index];
      if (!is_region[path.function]) continue;
      Region& region = regions[path.function];
      region.has_pool_threads |= path.parent == CallTree::kRoot;
      if (path.parent != CallTree::kRoot)
        region.entries.insert(functions_on(group.tree, path.parent));
    }
  }
  std::erase_if(regions, [](const auto& one) {
    return !one.second.has_pool_threads || one.second.entries.empty();
  });
  return regions;
}

// What all the paths have in common at their start and at their end. A row stands for the rest.
std::vector<FunctionIndex> common_path(const Region& region, FunctionTable& functions) {
  const std::vector<FunctionIndex>& first = *region.entries.begin();
  if (region.entries.size() == 1) return first;
  auto start = std::ssize(first);
  auto end = start;
  for (const auto& path : region.entries)
    start = std::min(start, std::ranges::mismatch(first, path).in1 - first.begin());
  for (const auto& path : region.entries) {
    const auto differs =
        std::mismatch(first.rbegin(), first.rend() - start, path.rbegin(), path.rend() - start);
    end = std::min(end, differs.first - first.rbegin());
  }
  std::vector<FunctionIndex> common(first.begin(), first.begin() + start);
  common.push_back(functions.intern({.symbol = "[several callers]", .file = ""}));
  common.insert(common.end(), first.end() - end, first.end());
  return common;
}

}  // namespace

bool has_openmp(const FunctionTable& functions) {
  return std::ranges::any_of(std::views::iota(0U, functions.size()),
                             [&](FunctionIndex one) { return is_parallel_region(functions[one]); });
}

void put_openmp_work_under_its_region(Profile& profile) {
  const std::map<FunctionIndex, Region> regions = find_regions(profile);
  if (regions.empty()) return;
  std::map<FunctionIndex, std::vector<FunctionIndex>> callers;
  for (const auto& [function, region] : regions)
    callers[function] = common_path(region, profile.functions);
  const auto rewrite = [&](const CallTree& tree) {
    Rewritten moved(tree);
    for (const PathIndex path : tree.indexes()) {
      const auto& [parent, function, values] = tree[path];
      const PathIndex caller = parent == CallTree::kRoot && callers.contains(function)
                                   ? moved.tree.descendant(parent, callers[function])
                                   : moved.place_of_caller(path);
      moved.move(path, moved.tree.child(caller, function));
    }
    return moved;
  };
  for (Profile::Group& group : profile.groups) group.tree = rewrite(group.tree).tree;
  profile.move_events(rewrite(profile.event_paths));
  if (profile.names.size() == profile.functions.size()) return;
  profile.names = name_functions(profile.functions);
  profile.warnings.push_back(
      {"several-callers",
       "a parallel region was entered on several paths, so the work of OpenMP's other threads is "
       "under [several callers], and not in the totals of those callers"});
}

}  // namespace callcap
