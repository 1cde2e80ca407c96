#include "tools/model/call_tree.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include "base/hash.h"

namespace callcap {

void Extras::add(size_t index, int64_t amount) {
  if (amount == 0) return;
  if (index >= values_.size()) values_.resize(index + 1);
  // Counters wrap.
  values_[index] =
      static_cast<int64_t>(static_cast<uint64_t>(values_[index]) + static_cast<uint64_t>(amount));
}

Extras& Extras::operator+=(const Extras& other) {
  for (size_t index = other.values_.size(); index-- > 0;) add(index, other.values_[index]);
  return *this;
}

Extras& Extras::operator-=(const Extras& other) {
  for (size_t index = 0; index < other.values_.size(); ++index)
    add(index, static_cast<int64_t>(-static_cast<uint64_t>(other.values_[index])));
  while (!values_.empty() && values_.back() == 0) values_.pop_back();
  return *this;
}

Subtree& Subtree::operator+=(const Subtree& other) {
  calls += other.calls;
  total_ns += other.total_ns;
  extras += other.extras;
  return *this;
}

Values& Values::operator+=(const Values& other) {
  calls += other.calls;
  self_ns += other.self_ns;
  hook_ns += other.hook_ns;
  longest_ns = std::max(longest_ns, other.longest_ns);
  recursive |= other.recursive;
  self_sampled |= other.self_sampled;
  total_sampled |= other.total_sampled;
  is_library |= other.is_library;
  extras += other.extras;
  return *this;
}

PathIndex& CallTree::slot_for(PathIndex parent, FunctionIndex function) {
  for (uint64_t index = scramble(uint64_t{parent} << 32U | function);; ++index) {
    PathIndex& slot = slots_[index & (slots_.size() - 1)];
    if (slot == kRoot || (paths_[slot].parent == parent && paths_[slot].function == function))
      return slot;
  }
}

void CallTree::reserve(size_t paths) {
  if (2 * paths <= slots_.size()) return;
  paths_.reserve(paths);
  slots_.assign(std::bit_ceil(2 * paths), kRoot);
  for (PathIndex index = 1; index < size(); ++index)
    slot_for(paths_[index].parent, paths_[index].function) = index;
}

PathIndex CallTree::child(PathIndex parent, FunctionIndex function) {
  reserve(paths_.size() + 1);
  PathIndex& slot = slot_for(parent, function);
  if (slot != kRoot) return slot;
  paths_.push_back({.parent = parent, .function = function, .values = {}});
  return slot = size() - 1;
}

void CallTree::add(const CallTree& other, std::span<const FunctionIndex> renumbering) {
  std::vector<PathIndex> own(other.size(), kRoot);
  for (PathIndex index = 1; index < other.size(); ++index) {
    const FunctionIndex function = other[index].function;
    own[index] =
        child(own[other[index].parent], renumbering.empty() ? function : renumbering[function]);
    values(own[index]) += other[index].values;
  }
}

std::vector<Subtree> sum_subtrees(const CallTree& tree) {
  std::vector<Subtree> sums(tree.size());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    const Path& path = tree[index];
    sums[index].calls += path.values.calls;
    sums[index].total_ns += path.values.self_ns;
    sums[index].extras += path.values.extras;
    sums[path.parent] += sums[index];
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
