#include "runtime/core/phases.h"

#include "common/recording/shared/switches.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/current.h"
#include "runtime/core/process.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

struct MarkedPhases {
  uint32_t count;
};

bool save_thread(Thread& own, Thread& thread, uint32_t phase) {
  auto* saved = allocate<format::SavedThread>(own, Need::kExtra);
  if (saved == nullptr) return false;
  saved->thread.set(&thread);
  Node& current = node_of(*thread.cursor.current.get());
  if (is_own(thread, current)) saved->current.set(&target_of(current));
  saved->stopwatch = load(thread.stopwatch);
  saved->last_event = load(thread.last_event);
  saved->growth_ticks = load(thread.growth_ticks);
  saved->lost_calls = load(thread.lost_calls);
  saved->finished = load(thread.finished);
  saved->phase = phase;
  publish(*saved);
  return true;
}

}  // namespace

bool has_marks() { return load(per_recording<MarkedPhases>().count) != 0; }

void note_unsaved(uint32_t phase) {
  uint32_t& first = process.header->first_lost_phase;
  for (uint32_t known = load(first);
       (known == 0 || known > phase + 1) && !compare_exchange(first, known, phase + 1);) {
  }
}

void save_node(Thread& thread, Node& node) {
  format::SavedNode numbers{};
  numbers.phase = load(node.phase);
  numbers.next_phase = thread.phase;
  numbers.calls = load(node.calls);
  numbers.self_ticks = load(node.self_ticks);
  numbers.longest = node.longest;
  for (Cell* cell = node.cell.get(); cell != nullptr; cell = format::use_of(*cell).older.get())
    numbers.fast_calls += format::calls_in(*cell, format::use_of(*cell));
  // A signal handler may have saved it meanwhile.
  if (numbers.phase == numbers.next_phase ||
      !__atomic_compare_exchange_n(&node.phase, &numbers.phase, numbers.next_phase, false,
                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return;
  if ((numbers.calls | numbers.self_ticks | numbers.fast_calls) == 0) return;
  auto* saved = allocate<format::SavedNode>(thread, Need::kExtra);
  if (saved == nullptr) {
    note_unsaved(numbers.phase);
    return;
  }
  numbers.record = saved->record;
  *saved = numbers;
  saved->node.set(&node);
  publish(*saved);
  store(node.longest, 0);
}

uint32_t begin_phase(Thread& thread) {
  if (fetch_add(per_recording<MarkedPhases>().count, 1) >= kMaxPhases) return 0;
  collect_inherited_counts();
  const uint32_t phase = next_phase(*process.header);
  bool is_saved = phase != 0;
  own_process_view().for_each_thread([&](Thread& one) {
    is_saved = is_saved && save_thread(thread, one, phase);
    leave_fast_path(one);
    prepare_open_block_counts(thread, one);
  });
  return is_saved ? phase : 0;
}

}  // namespace callcap::runtime
