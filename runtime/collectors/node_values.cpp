#include "runtime/collectors/node_values.h"

#include "runtime/core/phases.h"
#include "runtime/core/records.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

struct AllValues {
  format::NodeValues* newest;
};

}  // namespace

format::NodeValues* newest_values() { return load(per_recording<AllValues>().newest); }

void save_values(format::NodeValues& values) {
  const auto next_phase = static_cast<uint16_t>(load(process.header->phase));
  const uint16_t phase = exchange(values.phase, next_phase);
  if (phase >= next_phase) return;
  Thread* thread = own_thread();
  auto* saved = thread != nullptr ? allocate<format::NodeValues>(*thread, Need::kExtra) : nullptr;
  if (saved == nullptr) {
    note_unsaved(phase);
    return;
  }
  saved->node = values.node;
  saved->phase = phase;
  saved->next_phase = next_phase;
  saved->allocations = values.allocations;
  for (size_t index = 0; index < kMaxCounters; ++index)
    saved->counters[index] = values.counters[index];
  store(saved->record.kind, format::Kind::kSavedValues);
}

format::NodeValues* add_values(Thread& thread, Node& node) {
  if (thread.out_of_memory != 0) return nullptr;
  const BlockedSignals blocked;
  if (format::NodeValues* added_by_handler = place_for_values(node).get()) return added_by_handler;
  auto* values = allocate<format::NodeValues>(thread, Need::kEssential);
  if (values == nullptr) {
    thread.out_of_memory = 1;
    return nullptr;
  }
  values->node.set(&node);
  values->phase = static_cast<uint16_t>(load(process.header->phase));
  publish(*values);
  push_front(per_recording<AllValues>().newest, values,
             [&](format::NodeValues* first) { values->older.set(first); });
  place_for_values(node).set(values);
  return values;
}

}  // namespace callcap::runtime
