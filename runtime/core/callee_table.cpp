#include "core/callee_table.h"

#include "core/records.h"

namespace callcap::runtime {
namespace {

uint32_t slot_count(const Node& node) { return node.slot_mask / sizeof(Node*) + 1; }

void insert(Node** slots, uint32_t mask, Node& callee) {
  uint32_t offset = abi::hash_of(callee.function_id);
  while (slot_at(slots, offset & mask) != &no_node) offset += sizeof(Node*);
  store(slot_at(slots, offset & mask), &callee);
}

// The old table is not reused: an interrupted hook, or a forked child, may still be reading it.
bool double_table(Thread& thread, Node& caller, Need need, const BlockedSignals& blocked) {
  const uint32_t count = 2 * slot_count(caller);
  format::Record* record =
      allocate_record(thread, sizeof(format::Record) + count * sizeof(Node*), need, blocked);
  if (record == nullptr) return false;
  store(record->kind, format::Kind::kScratch);

  auto** slots = reinterpret_cast<Node**>(record + 1);
  const auto mask = static_cast<uint32_t>((count - 1) * sizeof(Node*));
  for (uint32_t index = 0; index < count; ++index) slots[index] = &no_node;
  for_each_callee(caller, [&](Node& callee) { insert(slots, mask, callee); });
  caller.slots.set(slots);
  store(caller.slot_mask, mask);
  return true;
}

}  // namespace

bool make_room_for_callee(Thread& thread, Node& caller, Need need, const BlockedSignals& blocked) {
  const uint32_t slots = slot_count(caller);
  // Small tables may fill up, since probing them is quick anyway. In large ones, each probe of
  // another callee misses the cache.
  uint32_t comfortable = slots <= 2 ? slots / 2 * 2 : slots / 4 * 3;
  if (slots >= 256) comfortable = slots / 4;
  return caller.callees < comfortable || double_table(thread, caller, need, blocked);
}

void add_callee(Node& caller, Node& callee) {
  insert(caller.slots.get(), caller.slot_mask, callee);
  ++caller.callees;
}

}  // namespace callcap::runtime
