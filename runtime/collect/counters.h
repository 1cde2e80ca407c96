// User and kernel counters. Like time, each difference goes to the node that was current.
#pragma once

#include "core/state.h"
#include "format/collected.h"

namespace callcap::runtime {

void charge_counters(Thread& thread, Node& node);

// Leaves out what the runtime itself has caused since the last charge, such as page faults.
void skip_own_counts(Thread& thread);

// After the calling thread has flipped its own switch.
void restart_counters(Thread& thread);

// A call that begins now is not one of those that were open when a counter began.
inline void note_entry_for_counters(Node& node) {
  if (format::NodeValues* values = node.values.get()) values->uncounted = 0;
}

void describe_counters(format::Process& header);
void release_counters();

}  // namespace callcap::runtime
