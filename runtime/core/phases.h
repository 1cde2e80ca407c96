// A mark copies nothing. It begins a new phase, and whatever then changes is saved first.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

void save_node(Thread& thread, Node& node);

// Before any change of the node's numbers, or of those in its cells.
[[gnu::always_inline]] inline void prepare_change(Thread& thread, Node& node) {
  if (node.phase != thread.phase) [[unlikely]] {
    save_node(thread, node);
  }
}

bool has_marks();

// Says that the marks after `phase` cannot bound a range.
void note_unsaved(uint32_t phase);

// Returns its number, or 0 if the process has had too many.
uint32_t begin_phase(Thread& thread);

}  // namespace callcap::runtime
