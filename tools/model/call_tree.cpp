#include "tools/model/call_tree.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/base/hash.h"

namespace callcap {

PathIndex& CallTree::slot_for(PathIndex parent, FunctionIndex function) {
  for (uint64_t index = scramble(uint64_t{parent} << 32U | function);; ++index) {
    PathIndex& slot = slots_[index & (slots_.size() - 1)];
    if (slot == kRoot || ((*this)[slot].parent == parent && (*this)[slot].function == function))
      return slot;
  }
}

void CallTree::update_slots() {
  if (2 * size_t{size_} >= slots_.size()) {
    slots_.assign(std::bit_ceil(2 * size_t{size_} + 2), kRoot);
    paths_in_slots_ = 1;
  }
  for (; paths_in_slots_ < size(); ++paths_in_slots_)
    slot_for((*this)[paths_in_slots_].parent, (*this)[paths_in_slots_].function) = paths_in_slots_;
}

PathIndex CallTree::child(PathIndex parent, FunctionIndex function) {
  update_slots();
  const PathIndex found = slot_for(parent, function);
  return found != kRoot ? found : append(parent, function, {});
}

std::vector<PathIndex> CallTree::add(const CallTree& other,
                                     std::span<const FunctionIndex> renumbering) {
  std::vector<PathIndex> own(other.size(), kRoot);
  for (PathIndex index = 1; index < other.size(); ++index) {
    const Path& path = other[index];
    const FunctionIndex function = renumbering.empty() ? path.function : renumbering[path.function];
    // Processes of one program mostly make their paths in the same order, and that saves a search.
    const PathIndex next = own[index - 1] + 1;
    const bool is_next = next < size() && (*this)[next].parent == own[path.parent] &&
                         (*this)[next].function == function;
    own[index] = is_next ? next : child(own[path.parent], function);
    values(own[index]) += path.values;
  }
  return own;
}

void Rewritten::dissolve(PathIndex path) {
  const Values& values = source_[path].values;
  PathIndex heir = places[path] = place_of_caller(path);
  if (heir == CallTree::kRoot) {
    if (values.ns == 0 && values.extras.is_zero()) return;
    heir = tree.child(heir, FunctionTable::kHidden);
  }
  tree.values(heir).absorb(values);
}

std::vector<Cost> sum_subtrees(const CallTree& tree) {
  std::vector<Cost> sums(tree.size());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    sums[tree[index].parent] += sums[index] += tree[index].values;
  }
  return sums;
}

std::vector<FunctionIndex> functions_on(const CallTree& tree, PathIndex path) {
  std::vector<FunctionIndex> functions;
  for (; path != CallTree::kRoot; path = tree[path].parent)
    functions.push_back(tree[path].function);
  std::ranges::reverse(functions);
  return functions;
}

Children::Children(const CallTree& tree) : starts_(tree.size() + 1), children_(tree.size() - 1) {
  for (PathIndex index = 1; index < tree.size(); ++index) ++starts_[tree[index].parent];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    children_[--starts_[tree[index].parent]] = index;
  }
}

}  // namespace callcap
