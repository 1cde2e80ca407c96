// Signals stay unblocked, since blocking them costs more than all the rest. If a handler adds the
// same path meanwhile, it gets two nodes, which readers merge.
#include "runtime/core/tree.h"

#include "runtime/core/callee_table.h"
#include "runtime/core/process.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

bool is_root(const Node& node) { return node.parent.get() == nullptr; }

// The nearest node on the path with the same function and the same caller, unless a function makes
// its first appearance below it: folding then would lose that function's total time.
Node* find_fold_target(Node& caller, uint64_t id) {
  for (Node* node = &caller; !is_root(*node); node = node->parent.get()) {
    if (node->function_id == id && node->parent.get()->function_id == caller.function_id) {
      return node;
    }
    if ((node->flags & format::kFirstAppearance) != 0) break;
  }
  return nullptr;
}

bool is_on_path(const Node& end, uint64_t id) {
  for (const Node* node = &end; !is_root(*node); node = node->parent.get()) {
    if (node->function_id == id) return true;
  }
  return false;
}

Node* add_fold(Thread& thread, Node& caller, Node& target) {
  auto* link = allocate<format::FoldLink>(thread, Need::kDetail);
  if (link == nullptr) return nullptr;
  link->from.set(&caller);
  link->to.set(&target);
  publish(*link);
  add_callee(caller, target);
  return &target;
}

Node* add_child(Thread& thread, Node& caller, const Callee& callee, Need need) {
  Function* known = find_function(callee.id);
  Function* function = known != nullptr ? known : intern_function(thread, callee, need);
  Node* node = function != nullptr ? allocate<Node>(thread, need) : nullptr;
  if (node == nullptr) return nullptr;
  node->slots.set(no_node.slots.get());
  node->function_id = callee.id;
  node->thread.set(&thread);
  node->parent.set(&caller);
  node->function.set(function);
  node->flags = caller.flags & format::kOtherPaths;
  if ((function->flags & abi::kUnwanted) != 0) node->flags |= format::kUnwantedPath;
  if ((function->flags & abi::kKept) != 0) node->flags |= format::kKeptPath;
  if ((function->flags & (abi::kStartsHere | abi::kStopsHere)) != 0)
    node->flags |= format::kFlipsSwitch;
  if (known == nullptr || !is_on_path(caller, callee.id)) node->flags |= format::kFirstAppearance;
  publish(*node);
  add_callee(caller, *node);
  return node;
}

Node* add_path(Thread& thread, Node& caller, const Callee& callee) {
  refresh_tick_rate();
  if (!make_room_for_callee(thread, caller, Need::kDetail)) return nullptr;
  if (Node* target = find_fold_target(caller, callee.id)) {
    return add_fold(thread, caller, *target);
  }
  return add_child(thread, caller, callee, Need::kDetail);
}

Node* find_or_add_other_path(Thread& thread, const Callee& callee) {
  Node& other_paths = *thread.other_paths.get();
  if (Node* known = find_callee(other_paths, callee.id)) return known;
  if (thread.out_of_memory != 0) return nullptr;

  Node* node = nullptr;
  if (make_room_for_callee(thread, other_paths, Need::kEssential)) {
    node = add_child(thread, other_paths, callee, Need::kEssential);
  }
  thread.out_of_memory = node == nullptr ? 1 : 0;
  return node;
}

Node* follow(Thread& thread, Node& caller, const Node& foreign) {
  if (foreign.function.get() == nullptr) return thread.other_paths.get();
  Node* node = find_callee(caller, foreign.function_id);
  if (node == nullptr)
    node = find_or_add_path(thread, caller, Callee::from(*foreign.function.get()));
  return node != nullptr ? node : thread.other_paths.get();
}

}  // namespace

Node* find_or_add_path(Thread& thread, Node& caller, const Callee& callee) {
  if (Node* known = find_callee(caller, callee.id)) return known;
  const bool has_path = (caller.flags & format::kOtherPaths) == 0 && !load(process.low_on_memory);
  Node* node = has_path ? add_path(thread, caller, callee) : nullptr;
  return node != nullptr ? node : find_or_add_other_path(thread, callee);
}

Node* adopt_path(Thread& thread, const Node& foreign) {
  size_t left = 0;
  for (const Node* node = &foreign; !is_root(*node); node = node->parent.get()) ++left;

  // Links point up and the path is built down. Batches keep the stack small however deep it is.
  constexpr size_t kBatch = 32;
  Node* own = thread.root.get();
  while (left > 0) {
    const size_t count = left < kBatch ? left : kBatch;
    left -= count;
    const Node* node = &foreign;
    for (size_t skipped = 0; skipped < left; ++skipped) node = node->parent.get();
    const Node* batch[kBatch];
    for (size_t index = count; index-- > 0; node = node->parent.get()) batch[index] = node;
    for (size_t index = 0; index < count; ++index) own = follow(thread, *own, *batch[index]);
  }
  return own;
}

}  // namespace callcap::runtime
