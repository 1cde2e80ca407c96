#include "tools/model/openmp.h"

#include <algorithm>
#include <set>

namespace callcap {
namespace {

struct Region {
  std::set<std::vector<FunctionIndex>> entries;  // The paths of its callers.
  bool has_pool_threads = false;
};

std::map<FunctionIndex, Region> find_regions(const Profile& profile) {
  std::vector<bool> is_region(profile.functions.size());
  for (FunctionIndex function = 0; function < is_region.size(); ++function)
    is_region[function] =
        profile.functions[function].symbol.find(".omp_outlined") != std::string::npos;
  std::map<FunctionIndex, Region> regions;
  if (std::ranges::count(is_region, true) == 0) return regions;
  for (const ThreadGroup& group : profile.groups) {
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

void put_openmp_work_under_its_region(Profile& profile) {
  const std::map<FunctionIndex, Region> regions = find_regions(profile);
  if (regions.empty()) return;
  std::map<FunctionIndex, std::vector<FunctionIndex>> callers;
  for (const auto& [function, region] : regions)
    callers[function] = common_path(region, profile.functions);
  for (ThreadGroup& group : profile.groups) {
    CallTree moved;
    std::vector<PathIndex> places(group.tree.size(), CallTree::kRoot);
    for (PathIndex index = 1; index < group.tree.size(); ++index) {
      const Path& path = group.tree[index];
      PathIndex parent = places[path.parent];
      if (path.parent == CallTree::kRoot && callers.contains(path.function)) {
        for (const FunctionIndex caller : callers[path.function])
          parent = moved.child(parent, caller);
      }
      moved.values(places[index] = moved.child(parent, path.function)) += path.values;
    }
    group.tree = std::move(moved);
  }
  if (profile.names.size() == profile.functions.size()) return;
  profile.names = name_functions(profile.functions);
  profile.warnings.emplace_back(
      "a parallel region was entered on several paths, so the work of OpenMP's other threads is "
      "under [several callers], and not in the totals of those callers");
}

}  // namespace callcap
