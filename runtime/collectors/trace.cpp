// The call trace: an event for each entry and exit, in the thread's ring.
#include "recording/shared/clock.h"
#include "runtime/base/environment.h"
#include "runtime/core/collector.h"
#include "runtime/core/current.h"
#include "runtime/core/rings.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {

extern const Collector kTraceCollector;

namespace {

using format::TraceEvent;

constinit uint32_t events_kept = kDefaultTraceEvents;

void add_trace_event(Thread& thread, TraceEvent::Type type, const Node* caller, const Node& node,
                     uint64_t now, uint64_t value) {
  append<TraceEvent>(thread, format::kTrace, events_kept, [&](TraceEvent& event) {
    event.ticks = format::stopwatch::ticks_at(load(thread.stopwatch), now);
    event.value = value;
    event.node = place_of(&node);
    event.caller = place_of(caller);
    event.tid = thread.tid;
    event.type = type;
  });
}

bool is_traced(const Thread& thread, const Node& node) {
  const Function* function = node.function.get();
  return is_recording(thread) && (function == nullptr || (function->flags & abi::kUnwanted) == 0);
}

uint64_t clock_of(const Thread& thread, uint64_t now) {
  return config.mode > Mode::kCounts
             ? now
             : format::stopwatch::reading(load(thread.stopwatch), read_ticks(config.clock));
}

uint64_t trace_entry(Thread& thread, const Node& caller, Node& node, uint64_t now) {
  if (!is_traced(thread, node)) return now;
  now = clock_of(thread, now);
  add_trace_event(thread, TraceEvent::Type::kEnter, &caller, node, now, now);
  return now;
}

void trace_exit(Thread& thread, const Node& caller, const Node& node, uint64_t start,
                uint64_t now) {
  if (is_traced(thread, node))
    add_trace_event(thread, TraceEvent::Type::kExit, &caller, node, clock_of(thread, now), start);
}

void configure_trace() {
  read_option(kTraceEventsVariable, parse_count, kCountChoices, events_kept);
  events_kept = power_of_two_for(events_kept);
  if ((config.prof & kCallTrace) != 0) watch_calls(kTraceCollector);
}

}  // namespace

constinit const Collector kTraceCollector{
    .configure = configure_trace, .enter = trace_entry, .leave = trace_exit};

// Code built with --callcap-params calls this after the enter thunk, and before the exit thunk.
extern "C" [[gnu::visibility("default")]] void __callcap_values_v3(const uint64_t* values,
                                                                   uint32_t count,
                                                                   uint32_t are_results) {
  if ((config.prof & kCallParams) == 0) return;
  Thread& thread = *local().thread;
  if (!is_attached(thread) || local().ignores_hooks) return;
  const Node& node = current_node(thread);
  for (uint32_t index = 0; index < count && is_traced(thread, node); ++index) {
    add_trace_event(thread,
                    are_results != 0 ? TraceEvent::Type::kResult : TraceEvent::Type::kArgument,
                    nullptr, node, 0, values[index]);
  }
}

}  // namespace callcap::runtime
