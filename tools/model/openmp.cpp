#include "tools/model/openmp.h"

#include <algorithm>

namespace callcap {
namespace {

struct Region {
  std::map<std::vector<FunctionIndex>, uint64_t> entries;  // Calls, by the path of its caller.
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
        region.entries[functions_on(group.tree, path.parent)] += path.values.calls;
    }
  }
  std::erase_if(regions, [](const auto& one) {
    return !one.second.has_pool_threads || one.second.entries.empty();
  });
  return regions;
}

}  // namespace

void put_openmp_work_under_its_region(Profile& profile) {
  const std::map<FunctionIndex, Region> regions = find_regions(profile);
  if (regions.empty()) return;
  for (ThreadGroup& group : profile.groups) {
    CallTree moved;
    std::vector<PathIndex> places(group.tree.size(), CallTree::kRoot);
    for (PathIndex index = 1; index < group.tree.size(); ++index) {
      const Path& path = group.tree[index];
      PathIndex parent = places[path.parent];
      if (const auto region = regions.find(path.function);
          path.parent == CallTree::kRoot && region != regions.end()) {
        const auto busiest = std::ranges::max_element(region->second.entries, {},
                                                      [](const auto& one) { return one.second; });
        for (const FunctionIndex caller : busiest->first) parent = moved.child(parent, caller);
      }
      moved.values(places[index] = moved.child(parent, path.function)) += path.values;
    }
    group.tree = std::move(moved);
  }
  if (std::ranges::any_of(regions, [](const auto& one) { return one.second.entries.size() > 1; }))
    profile.warnings.emplace_back(
        "a parallel region was entered on several paths, and the work of OpenMP's threads is all "
        "shown under the busiest");
}

}  // namespace callcap
