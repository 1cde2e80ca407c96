#include "runtime/core/recursion.h"

#include "base/hash.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/records.h"
#include "runtime/core/tail_chains.h"

namespace callcap::runtime {
namespace {

using Reach = Function::Reach;

// So many nodes of one recursion may have the same function and caller. Later calls share the last.
constexpr uint64_t kMostAlike = 96;

uint64_t id_of(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr ? function->id : 0;
}

Node* add_scratch_node(Thread& thread) {
  auto* node = allocate<Node>(thread, Need::kDetail);
  if (node != nullptr) store(node->record.kind, format::Kind::kScratch);
  return node;
}

// The index is a table of callees. Each entry has its key in `self_ticks`, the number of nodes that
// are alike in `calls`, and the shared one in `callees`.
Node* find_or_add_entry(Thread& thread, uint64_t key) {
  if (thread.recursion_index.get() == nullptr) thread.recursion_index.set(add_scratch_node(thread));
  Node* index = thread.recursion_index.get();
  if (index == nullptr) return nullptr;
  Node* entry = find_callee_if(*index, abi::hash_of(key),
                               [&](const Node& one) { return one.self_ticks == key; });
  if (entry != nullptr || !make_room_for_callee(thread, *index, Need::kDetail)) return entry;
  entry = add_scratch_node(thread);
  if (entry == nullptr) return nullptr;
  entry->hash = abi::hash_of(key);
  entry->self_ticks = key;
  add_callee(*index, *entry);
  return entry;
}

// Functions that call each other in any order would otherwise get a node for each order.
void share_if_too_many(Thread& thread, const Node& caller, const Function& callee,
                       Recursion& recursion) {
  // Only below the nearest function that does not recur, so that its total time stays exact.
  const Node* above = &caller;
  while (above->function.get() != nullptr && above->function.get()->reach == Reach::kRecurs)
    above = above->parent.get();
  const uint64_t key =
      scramble(scramble(reinterpret_cast<uintptr_t>(above) ^ id_of(caller)) + callee.id);
  Node* entry = find_or_add_entry(thread, key);
  if (entry == nullptr || (++entry->calls < kMostAlike && !extends_long_chain(caller, callee)))
    return;
  recursion.target = entry->callees.get();
  if (recursion.target == nullptr) recursion.shared = &entry->callees;
  if (recursion.target != nullptr) process.header->shares_recursive_paths = 1;
}

}  // namespace

Recursion find_recursion(Thread& thread, Node& caller, Function& callee) {
  // About half of all new paths end in a function that cannot be on them yet.
  if (callee.reach == Reach::kLeaf) return {};
  const uint32_t hash = abi::hash_of(callee.id);
  Recursion recursion;
  uint8_t flags_of_all = Node::kFirstAppearance;
  uint8_t flags_of_any = 0;
  for (Node* node = &caller; Node* parent = node->parent.get(); node = parent) {
    if (node->hash == hash && id_of(*node) == callee.id) [[unlikely]] {
      recursion.repeats = true;
      if (callee.reach != Reach::kRecurs) store(callee.reach, Reach::kRecurs);
      // Folding past a function's first appearance would lose that function's total time.
      if ((flags_of_any & Node::kFirstAppearance) == 0 && id_of(*parent) == id_of(caller)) {
        recursion.target = node;
        return recursion;
      }
    }
    flags_of_all &= node->flags;
    flags_of_any |= node->flags;
  }
  if (callee.reach == Reach::kRecurs && (recursion.repeats || flags_of_all == 0))
    share_if_too_many(thread, caller, callee, recursion);
  return recursion;
}

}  // namespace callcap::runtime
