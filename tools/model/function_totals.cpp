#include "tools/model/function_totals.h"

namespace callcap {

void add_function_totals(const CallTree& tree, std::vector<FunctionTotal>& totals) {
  add_function_totals(tree, sum_subtrees(tree), Children(tree), totals);
}

void add_function_totals(const CallTree& tree, const std::vector<Subtree>& subtrees,
                         const Children& children, std::vector<FunctionTotal>& totals,
                         std::vector<bool>* is_outermost) {
  if (is_outermost != nullptr) is_outermost->resize(tree.size());
  std::vector<uint32_t> times_on_path(totals.size());
  children.walk(
      [&](PathIndex index) {
        FunctionTotal& total = totals[tree[index].function];
        total.function = tree[index].function;
        total.present = true;
        total.values += tree[index].values;
        if (const Folded& folded = tree[index].values.folded;
            folded && folded->elsewhere.total_ns != 0 &&
            total.function >= FunctionTable::kFirstReal) {
          total.subtree += folded->elsewhere;
          total.subtree.has_folded_time = total.values.total_sampled = true;
        }
        if (times_on_path[total.function]++ == 0) {
          total.subtree += subtrees[index];
          if (is_outermost != nullptr) (*is_outermost)[index] = true;
        } else {
          total.values.recursive = true;
        }
      },
      [&](PathIndex index) { --times_on_path[tree[index].function]; });
}

std::vector<FunctionTotal> total_by_function(const Profile& profile) {
  std::vector<FunctionTotal> totals(profile.functions.size());
  for (const ThreadGroup& group : profile.groups) add_function_totals(group.tree, totals);
  return totals;
}

}  // namespace callcap
