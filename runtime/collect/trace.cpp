#include "collect/trace.h"

#include "common/clock.h"
#include "core/current.h"
#include "core/rings.h"
#include "core/threads.h"

namespace callcap::runtime {
namespace {

using format::TraceEvent;

bool is_traced(const Thread& thread, const Node& node) {
  return is_recording(thread) && (node.flags & format::kUnwantedPath) == 0;
}

uint64_t clock_of(const Thread& thread, uint64_t now) {
  return image.mode > Mode::kCounts
             ? now
             : format::gate::reading(load(thread.gate), read_ticks(image.clock));
}

}  // namespace

uint64_t trace_entry(Thread& thread, const Node& caller, const Node& node, uint64_t now) {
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

// Code built with --callcap-params calls this after the enter thunk, and before the exit thunk.
extern "C" [[gnu::visibility("default")]] void __callcap_values_v1(const uint64_t* values,
                                                                   uint32_t count,
                                                                   uint32_t are_results) {
  Thread& thread = *__callcap_thread_v1;
  if ((image.prof & format::kCallParams) == 0 || !is_attached(thread)) return;
  const Node& node = current_node(thread);
  for (uint32_t index = 0; index < count && is_traced(thread, node); ++index) {
    add_trace_event(thread,
                    are_results != 0 ? TraceEvent::Type::kResult : TraceEvent::Type::kArgument,
                    nullptr, node, 0, values[index]);
  }
}

}  // namespace callcap::runtime
