// A node's callees, which the thunks look calls up in: a list, or a table once there are many.
#pragma once

#include <cstdint>

#include "common/base/atomics.h"
#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Open-addressed, and never full. The slots follow.
struct CalleeTable {
  format::Record record;
  uint32_t mask;  // Odd, where a node has flags that are even.
  uint32_t count;

  format::Near<Node>* slots() { return reinterpret_cast<format::Near<Node>*>(this + 1); }
};

inline CalleeTable* as_table(Node* callees) {
  return callees != nullptr && (callees->flags & 1U) != 0 ? reinterpret_cast<CalleeTable*>(callees)
                                                          : nullptr;
}

// Only reads, so a handler may interrupt it anywhere.
template <class Matches>
[[gnu::always_inline]] inline Node* find_callee_if(const Node& caller, uint32_t hash,
                                                   Matches matches) {
  Node* node = caller.callees.get();
  if (CalleeTable* table = as_table(node)) {
    for (uint32_t index = hash; (node = table->slots()[index & table->mask].get()) != nullptr;
         ++index) {
      if (node->hash == hash && matches(*node)) break;
    }
    return node;
  }
  while (node != nullptr && (node->hash != hash || !matches(*node)))
    node = node->older_sibling.get();
  return node;
}

[[gnu::always_inline]] inline Node* find_callee(const Node& caller, uint64_t id) {
  return find_callee_if(caller, abi::hash_of(id),
                        [&](const Node& node) { return node.function.get()->id == id; });
}

// False if there is no memory for that.
bool make_room_for_callee(Thread& thread, Node& caller, uint32_t hash, Need need);
void add_callee(Node& caller, Node& callee);
// For one that has just been added. A lookup that a signal has interrupted may still find `old`.
void replace_callee(Node& caller, Node& old, Node& callee);

template <class Visit>
void for_each_callee(const Node& caller, Visit visit) {
  Node* node = caller.callees.get();
  if (CalleeTable* table = as_table(node)) {
    for (uint32_t index = 0; index <= table->mask; ++index) {
      if (Node* callee = table->slots()[index].get()) visit(*callee);
    }
    return;
  }
  for (; node != nullptr; node = node->older_sibling.get()) visit(*node);
}

}  // namespace callcap::runtime
