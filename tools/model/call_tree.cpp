#include "model/call_tree.h"

#include <algorithm>
#include <numeric>

namespace callcap {

Values& Values::operator+=(const Values& other) {
  calls += other.calls;
  self_ns += other.self_ns;
  longest_ns = std::max(longest_ns, other.longest_ns);
  recursive |= other.recursive;
  self_sampled |= other.self_sampled;
  total_sampled |= other.total_sampled;
  return *this;
}

PathIndex CallTree::child(PathIndex parent, FunctionIndex function) {
  const auto [entry, is_new] = children_.try_emplace(uint64_t{parent} << 32U | function, size());
  if (is_new) paths_.push_back({.parent = parent, .function = function, .values = {}});
  return entry->second;
}

void CallTree::add(const CallTree& other) {
  std::vector<PathIndex> own(other.size(), kRoot);
  for (PathIndex index = 1; index < other.size(); ++index) {
    own[index] = child(own[other[index].parent], other[index].function);
    values(own[index]) += other[index].values;
  }
}

std::vector<Subtree> sum_subtrees(const CallTree& tree) {
  std::vector<Subtree> sums(tree.size());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    const Path& path = tree[index];
    sums[index].calls += path.values.calls;
    sums[index].total_ns += path.values.self_ns;
    sums[path.parent].calls += sums[index].calls;
    sums[path.parent].total_ns += sums[index].total_ns;
  }
  return sums;
}

Children::Children(const CallTree& tree) : starts_(tree.size() + 1), children_(tree.size() - 1) {
  for (PathIndex index = 1; index < tree.size(); ++index) ++starts_[tree[index].parent];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    children_[--starts_[tree[index].parent]] = index;
  }
}

}  // namespace callcap
