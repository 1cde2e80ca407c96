// Each node's table of callees, which the thunks look calls up in.
#pragma once

#include <cstdint>

#include "abi/hooks.h"
#include "base/atomics.h"
#include "runtime/base/guards.h"
#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

inline Node*& slot_at(Node** slots, uint32_t byte_offset) {
  return *reinterpret_cast<Node**>(reinterpret_cast<char*>(slots) + byte_offset);
}

// Only reads, so a handler may interrupt it anywhere. The mask is read before the slots and written
// after them, so it never exceeds the table.
inline Node* find_callee(const Node& caller, uint64_t id) {
  const uint32_t mask = load(caller.slot_mask);
  Node** slots = caller.slots.get();
  uint32_t offset = abi::hash_of(id);
  for (uint32_t left = mask;; left -= sizeof(Node*), offset += sizeof(Node*)) {
    Node* node = load(slot_at(slots, offset & mask));
    if (node->function_id == id) return node;
    if (node == &no_node || left == 0) return nullptr;
  }
}

// False if there is no memory for that.
bool make_room_for_callee(Thread& thread, Node& caller, Need need);
void add_callee(Node& caller, Node& callee);

template <class Visit>
void for_each_callee(const Node& caller, Visit visit) {
  for (uint32_t offset = 0; offset <= load(caller.slot_mask); offset += sizeof(Node*)) {
    if (Node* callee = load(slot_at(caller.slots.get(), offset)); callee != &no_node)
      visit(*callee);
  }
}

}  // namespace callcap::runtime
