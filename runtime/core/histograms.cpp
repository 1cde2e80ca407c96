#include "runtime/core/histograms.h"

#include "runtime/base/guards.h"
#include "runtime/base/per_process.h"
#include "runtime/core/current.h"
#include "runtime/core/records.h"
#include "runtime/core/recursion.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

// A path gets one for being called often, or for one long call, so that a slow start is in it. What
// each takes doubles with every so many. That bounds their number, and a program's start cannot use
// them all up.
constexpr uint64_t kCallsForFirstHistograms = 8;
constexpr uint32_t kHistogramsPerDoubling = 128;
constexpr uint32_t kLongCallsPerDoubling = 32;

struct Histograms {
  uint32_t for_frequent_calls;
  uint32_t for_long_calls;
};

bool earns_histogram(const Thread& thread, const Node& node, uint64_t ticks) {
  const Function* function = node.function.get();
  if (function == nullptr) return false;
  if ((function->flags & abi::kTimed) != 0) return true;
  if (!is_adaptive(thread) || node.is(Node::kUntimed) || ticks < timing.short_call_ticks)
    return false;
  Histograms& made = per_recording<Histograms>();
  const uint64_t long_ticks = kShortCallsInLongOne * timing.short_call_ticks;
  const bool is_frequent =
      node.calls >> load(made.for_frequent_calls) / kHistogramsPerDoubling >=
          kCallsForFirstHistograms &&
      (ticks >= long_ticks || node.self_ticks >= node.calls * timing.short_call_ticks);
  if (!is_frequent && ticks >> load(made.for_long_calls) / kLongCallsPerDoubling < long_ticks)
    return false;
  fetch_add(is_frequent ? made.for_frequent_calls : made.for_long_calls, 1);
  return true;
}

format::Histogram* add_histogram(Thread& thread, Node& node) {
  if (load(process.low_on_memory)) return nullptr;
  auto* histogram = allocate<format::Histogram>(thread, Need::kExtra);
  if (histogram == nullptr) return nullptr;
  publish(*histogram);
  // A signal handler may put values or a histogram there meanwhile.
  while (histogram_of(node) == nullptr) {
    const int32_t seen = load(node.values.distance);
    histogram->values.set(node.values.at(seen));
    replace_unlocked(node.values.distance, seen,
                     node.values.distance_to(reinterpret_cast<format::NodeValues*>(histogram)));
  }
  return histogram_of(node);
}

format::Octave* add_octave(Thread& thread, const Node& node, format::Histogram& histogram,
                           uint32_t number) {
  auto* octave =
      load(process.low_on_memory) ? nullptr : allocate<format::Octave>(thread, Need::kExtra);
  if (octave == nullptr) return nullptr;
  octave->node.set(&node);
  octave->octave = static_cast<uint8_t>(number);
  octave->phase = thread.phase;
  publish(*octave);
  histogram.newest[number].set(octave);
  skip_own_time(thread);
  return octave;
}

}  // namespace

void count_duration(Thread& thread, Node& call, uint64_t ticks) {
  Node& node = target_of(call);
  format::Histogram* histogram = histogram_of(node);
  if (histogram == nullptr && is_recording(thread) && earns_histogram(thread, node, ticks))
    histogram = add_histogram(thread, node);
  if (histogram == nullptr || !is_recording(thread)) return;
  add_unlocked(histogram->calls, 1);
  add_unlocked(histogram->ticks, ticks);
  // The deeper rounds of a recursion are part of the call that its caller sees. In a fold nothing
  // tells which those are.
  if (call.is(Node::kLink) ? !is_shared_link(call) : !call.is(Node::kFirstAppearance)) return;
  if (ticks > format::kLongestInHistogram) ticks = format::kLongestInHistogram;
  const uint32_t number = format::octave_of(ticks);
  format::Octave* octave = histogram->newest[number].get();
  if (octave == nullptr || octave->phase != thread.phase)
    octave = add_octave(thread, node, *histogram, number);
  if (octave == nullptr) return;
  add_unlocked(octave->counts[format::bucket_of(ticks)], 1);
  histogram->last_calls[number] = static_cast<uint32_t>(node.calls);
}

}  // namespace callcap::runtime
