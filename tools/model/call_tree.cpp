#include "tools/model/call_tree.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/base/hash.h"

namespace callcap {

void Extras::add(size_t index, int64_t amount) {
  if (amount == 0) return;
  if (!values_) values_ = std::make_unique<std::vector<int64_t>>();
  if (index >= values_->size()) values_->resize(index + 1);
  // Counters wrap.
  int64_t& value = (*values_)[index];
  value = static_cast<int64_t>(static_cast<uint64_t>(value) + static_cast<uint64_t>(amount));
}

void Extras::add_all(const std::vector<int64_t>& amounts) {
  for (size_t index = amounts.size(); index-- > 0;) add(index, amounts[index]);
}

Extras& Extras::operator-=(const Extras& other) {
  for (size_t index = 0; other.values_ && index < other.values_->size(); ++index)
    add(index, static_cast<int64_t>(-static_cast<uint64_t>(other[index])));
  if (values_ && std::ranges::count(*values_, 0) == std::ssize(*values_)) values_.reset();
  return *this;
}

Extras Extras::times(double factor) const {
  Extras result;
  for (size_t index = 0; values_ && index < values_->size(); ++index)
    result.add(index, std::llround(static_cast<double>((*values_)[index]) * factor));
  return result;
}

Subtree& Subtree::operator+=(const Subtree& other) {
  calls += other.calls;
  total_ns += other.total_ns;
  cpu_ns += other.cpu_ns;
  doubt += other.doubt;
  extras += other.extras;
  return *this;
}

Folded& Folded::operator+=(const Folded& other) {
  if (!other) return *this;
  if (!numbers_) numbers_ = std::make_unique<Numbers>();
  numbers_->calls += other->calls;
  numbers_->elsewhere += other->elsewhere;
  return *this;
}

Values& Values::operator+=(const Values& other) {
  calls += other.calls;
  self_ns += other.self_ns;
  cpu_ns += other.cpu_ns;
  hook_ns += other.hook_ns;
  doubt += other.doubt;
  longest_ns = std::max(longest_ns, other.longest_ns);
  recursive |= other.recursive;
  self_sampled |= other.self_sampled;
  total_sampled |= other.total_sampled;
  is_library |= other.is_library;
  is_inlined |= other.is_inlined;
  has_work |= other.has_work;
  lines += other.lines;
  durations += other.durations;
  if (other.folded) folded += other.folded;
  extras += other.extras;
  return *this;
}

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

std::vector<Subtree> sum_subtrees(const CallTree& tree) {
  std::vector<Subtree> sums(tree.size());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    const Path& path = tree[index];
    sums[index].calls += path.values.calls;
    sums[index].total_ns += path.values.self_ns;
    sums[index].cpu_ns += path.values.cpu_ns;
    sums[index].doubt += path.values.doubt;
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
