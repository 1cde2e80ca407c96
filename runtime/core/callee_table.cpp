#include "runtime/core/callee_table.h"

#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

uint32_t slot_count(uint32_t mask) { return mask / sizeof(Node*) + 1; }

// Does nothing if a signal handler has filled the table.
void insert(Node** slots, uint32_t mask, Node& callee) {
  const uint32_t first = abi::hash_of(callee.function_id);
  for (uint32_t step = 0; step <= mask; step += sizeof(Node*)) {
    if (replace_unlocked(slot_at(slots, (first + step) & mask), &no_node, &callee)) return;
  }
}

// The old table is not reused: an interrupted hook, or a forked child, may still be reading it.
// A callee that a signal handler adds meanwhile may go missing, and then gets a second node.
bool double_table(Thread& thread, Node& caller, Need need) {
  Node** old_slots = caller.slots.get();
  const uint32_t old_mask = load(caller.slot_mask);
  const uint32_t count = 2 * slot_count(old_mask);
  format::Record* record =
      allocate_record(thread, sizeof(format::Record) + count * sizeof(Node*), need);
  if (record == nullptr) return false;
  store(record->kind, format::Kind::kScratch);

  auto** slots = reinterpret_cast<Node**>(record + 1);
  const auto mask = static_cast<uint32_t>((count - 1) * sizeof(Node*));
  for (uint32_t index = 0; index < count; ++index) slots[index] = &no_node;
  for_each_callee(caller, [&](Node& callee) { insert(slots, mask, callee); });
  if (replace_unlocked(caller.slots.pointer, old_slots, slots))
    replace_unlocked(caller.slot_mask, old_mask, mask);
  return true;
}

}  // namespace

bool make_room_for_callee(Thread& thread, Node& caller, Need need) {
  const uint32_t slots = slot_count(caller.slot_mask);
  // Small tables may fill up, since probing them is quick anyway. In large ones, each probe of
  // another callee misses the cache.
  uint32_t comfortable = slots <= 2 ? slots / 2 * 2 : slots / 4 * 3;
  if (slots >= 256) comfortable = slots / 4;
  return caller.callees < comfortable || double_table(thread, caller, need);
}

void add_callee(Node& caller, Node& callee) {
  const uint32_t mask = load(caller.slot_mask);
  insert(caller.slots.get(), mask, callee);
  ++caller.callees;
}

}  // namespace callcap::runtime
