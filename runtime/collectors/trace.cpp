// The call trace: an event for each entry and exit, in the thread's ring.
#include "common/recording/shared/clock.h"
#include "runtime/base/environment.h"
#include "runtime/core/callers.h"
#include "runtime/core/collector.h"
#include "runtime/core/current.h"
#include "runtime/core/rings.h"
#include "runtime/core/stack_room.h"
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

// The tools tell fibers apart by where their stacks lie.
void note_stack(Thread& thread, const Node& node, bool begins_fiber) {
  if (!has_fibers) return;
  const auto address = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const TraceEvent::Type type = begins_fiber                       ? TraceEvent::Type::kNewStack
                                : is_on_own_stack(thread, address) ? TraceEvent::Type::kOwnStack
                                                                   : TraceEvent::Type::kOtherStack;
  add_trace_event(thread, type, nullptr, node, 0, address);
}

uint64_t trace_entry(Thread& thread, const Node& caller, Node& node, uint64_t now) {
  if (!is_traced(thread, node)) return now;
  now = clock_of(thread, now);
  note_stack(thread, node, node.function.get()->began_fiber != 0);
  add_trace_event(thread, TraceEvent::Type::kEnter, &caller, node, now, now);
  return now;
}

template <TraceEvent::Type kType>
void trace_end(Thread& thread, const Node& caller, const Node& node, uint64_t start, uint64_t now) {
  if (!is_traced(thread, node)) return;
  note_stack(thread, node, false);
  add_trace_event(thread, kType, &caller, node, clock_of(thread, now), start);
}

void configure_trace() {
  read_option(kTraceEventsVariable, parse_count, kCountChoices, events_kept);
  events_kept = power_of_two_for(events_kept);
  if ((config.prof & kCallTrace) != 0) watch_calls(kTraceCollector);
}

}  // namespace

constinit const Collector kTraceCollector{.configure = configure_trace,
                                          .enter = trace_entry,
                                          .leave = trace_end<TraceEvent::Type::kExit>,
                                          .jump = trace_end<TraceEvent::Type::kJump>};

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
