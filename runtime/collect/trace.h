// The call trace: an event for each entry and exit, in the thread's ring.
#pragma once

#include <cstdint>

#include "core/state.h"

namespace callcap::runtime {

// `now` is the thread's clock, or 0 if the mode reads none. Returns the reading used.
uint64_t trace_entry(Thread& thread, const Node& caller, const Node& node, uint64_t now);

// `start` is what trace_entry returned, or 0.
void trace_exit(Thread& thread, const Node& caller, const Node& node, uint64_t start, uint64_t now);

}  // namespace callcap::runtime
