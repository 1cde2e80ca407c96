#include "runtime/core/callee_table.h"

#include <bit>

#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

constexpr uint32_t kLongestList = 10;
constexpr uint32_t kCalleesPerCount = 4;

// Does nothing if signal handlers have nearly filled the table.
void insert(CalleeTable& table, Node& callee) {
  if (table.count >= table.mask / 4 * 3) return;
  ++table.count;
  for (uint32_t index = callee.hash;; ++index) {
    format::Near<Node>& slot = table.slots()[index & table.mask];
    if (replace_unlocked(slot.distance, 0, slot.distance_to(&callee))) return;
  }
}

// The old table is not reused: an interrupted hook may still be reading it. A callee that a signal
// handler adds meanwhile may go missing, and then gets a second node.
bool move_to_table(Thread& thread, Node& caller, uint32_t slots, Need need) {
  auto* table = allocate<CalleeTable>(thread, need, slots * sizeof(format::Near<Node>));
  if (table == nullptr) return false;
  store(table->record.kind, format::Kind::kScratch);
  table->mask = slots - 1;
  for_each_callee(caller, [&](Node& callee) { insert(*table, callee); });
  caller.callees.set(reinterpret_cast<Node*>(table));
  return true;
}

}  // namespace

bool make_room_for_callee(Thread& thread, Node& caller, uint32_t hash, Need need) {
  if (const CalleeTable* table = as_table(caller.callees.get()))
    return table->count <= table->mask / 2 ||
           move_to_table(thread, caller, 4 * (table->mask + 1), need);
  // Counting takes a walk, so only some callees do it.
  if (hash % kCalleesPerCount != 0) return true;
  uint32_t count = 0;
  for_each_callee(caller, [&](const Node& /*callee*/) { ++count; });
  return count < kLongestList || move_to_table(thread, caller, std::bit_ceil(2 * count + 2), need);
}

void add_callee(Node& caller, Node& callee) {
  for (;;) {
    const int32_t seen = load(caller.callees.distance);
    Node* newest = caller.callees.at(seen);
    if (CalleeTable* table = as_table(newest)) {
      insert(*table, callee);
      return;
    }
    callee.older_sibling.set(newest);
    if (replace_unlocked(caller.callees.distance, seen, caller.callees.distance_to(&callee)))
      return;
  }
}

void replace_callee(Node& caller, Node& old, Node& callee) {
  if (CalleeTable* table = as_table(caller.callees.get())) {
    // An empty slot would end the search for others, so the new one has two.
    for (uint32_t index = 0; index <= table->mask; ++index) {
      if (table->slots()[index].get() == &old) table->slots()[index].set(&callee);
    }
    return;
  }
  for (Node* newer = &callee; newer != nullptr; newer = newer->older_sibling.get()) {
    if (newer->older_sibling.get() == &old) newer->older_sibling.set(old.older_sibling.get());
  }
}

}  // namespace callcap::runtime
