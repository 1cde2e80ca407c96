#include "core/callee_table.h"

#include "core/records.h"

namespace callcap::runtime {
namespace {

// A table that is merely hot may have this many slots, or this many per callee if that is more.
constexpr uint32_t kSlotsIfHot = 1024;
constexpr uint32_t kSlotsPerCalleeIfHot = 16;

uint32_t slot_count(const Node& node) { return node.slot_mask / sizeof(Node*) + 1; }

void insert(Node** slots, uint32_t mask, Node& callee) {
  uint32_t offset = abi::slot_part(callee.function_id);
  while (slot_at(slots, offset & mask) != &no_node) offset += sizeof(Node*);
  store(slot_at(slots, offset & mask), &callee);
}

// The old table is not reused: an interrupted hook, or a forked child, may still be reading it.
bool double_table(Thread& thread, Node& caller, Need need, const BlockedSignals& blocked) {
  const uint32_t old_count = slot_count(caller);
  const uint32_t count = 2 * old_count;
  format::Record* record =
      allocate_record(thread, sizeof(format::Record) + count * sizeof(Node*), need, blocked);
  if (record == nullptr) return false;
  store(record->kind, format::Kind::kScratch);

  auto** slots = reinterpret_cast<Node**>(record + 1);
  const auto mask = static_cast<uint32_t>((count - 1) * sizeof(Node*));
  for (uint32_t index = 0; index < count; ++index) slots[index] = &no_node;
  // Callees with at least half the calls of the busiest get the first pick of slots.
  Node** old_slots = caller.slots.get();
  uint64_t most_calls = 0;
  for (uint32_t index = 0; index < old_count; ++index) {
    if (old_slots[index]->calls > most_calls) most_calls = old_slots[index]->calls;
  }
  for (int pass = 0; pass < 2; ++pass) {
    for (uint32_t index = 0; index < old_count; ++index) {
      Node& callee = *old_slots[index];
      const bool busy = callee.calls >= most_calls / 2;
      if (&callee != &no_node && busy == (pass == 0)) insert(slots, mask, callee);
    }
  }
  caller.slots.set(slots);
  store(caller.slot_mask, mask);
  return true;
}

}  // namespace

bool make_room_for_callee(Thread& thread, Node& caller, Need need, const BlockedSignals& blocked) {
  const uint32_t slots = slot_count(caller);
  // Small tables may fill up, since probing them is quick anyway.
  const uint32_t comfortable = slots <= 2 ? slots / 2 * 2 : slots / 4 * 3;
  return caller.callees < comfortable || double_table(thread, caller, need, blocked);
}

void add_callee(Node& caller, Node& callee) {
  insert(caller.slots.get(), caller.slot_mask, callee);
  ++caller.callees;
}

void note_displaced_call(Thread& thread, Node& caller) {
  if (++caller.displaced_calls != 0 || load(process.low_on_memory)) return;
  const uint32_t slots = slot_count(caller);
  if (slots >= kSlotsIfHot && slots >= kSlotsPerCalleeIfHot * caller.callees) return;
  const BlockedSignals blocked;
  double_table(thread, caller, Need::kDetail, blocked);
}

}  // namespace callcap::runtime
