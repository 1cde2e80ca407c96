// The call trace: an event for each entry and exit, in the thread's ring.
#pragma once

#include <cstdint>

#include "core/rings.h"
#include "core/state.h"
#include "format/gate.h"

namespace callcap::runtime {

[[gnu::always_inline]] inline void add_trace_event(Thread& thread, format::TraceEvent::Type type,
                                                   const Node* caller, const Node& node,
                                                   uint64_t now, uint64_t value) {
  append<format::TraceEvent>(thread, format::kTrace, image.trace_events,
                             [&](format::TraceEvent& event) {
                               event.ticks = format::gate::ticks_at(load(thread.gate), now);
                               event.value = value;
                               event.node = place_of(&node);
                               event.caller = place_of(caller);
                               event.tid = thread.tid;
                               event.type = type;
                             });
}

// `now` is the thread's clock, or 0 if the mode reads none. Returns the reading used.
uint64_t trace_entry(Thread& thread, const Node& caller, const Node& node, uint64_t now);

// `start` is what trace_entry returned, or 0.
void trace_exit(Thread& thread, const Node& caller, const Node& node, uint64_t start, uint64_t now);

}  // namespace callcap::runtime
