#include "model/function_totals.h"

namespace callcap {

std::vector<FunctionTotal> total_by_function(const Profile& profile) {
  std::vector<FunctionTotal> totals(profile.functions.size());
  for (FunctionIndex index = 0; index < totals.size(); ++index) totals[index].function = index;
  std::vector<uint32_t> times_on_path(totals.size());
  for (const ThreadGroup& group : profile.groups) {
    const CallTree& tree = group.tree;
    const std::vector<Subtree> subtrees = sum_subtrees(tree);
    Children(tree).walk(
        [&](PathIndex index) {
          FunctionTotal& total = totals[tree[index].function];
          total.values += tree[index].values;
          if (times_on_path[total.function]++ == 0) {
            total.total_ns += subtrees[index].total_ns;
          } else {
            total.values.recursive = true;
          }
        },
        [&](PathIndex index) { --times_on_path[tree[index].function]; });
  }
  return totals;
}

}  // namespace callcap
