#include "tools/analysis/timeline.h"

#include <algorithm>

namespace callcap::analysis {

Function library_function(const reader::RawSamples& samples) {
  return {.symbol = samples.external_call,
          .file = "",
          .library = samples.library.empty() ? Function::kUnknownLibrary : samples.library};
}

Timeline interpret_timeline(const RawProcess& raw, FunctionTable* functions) {
  Timeline timeline;
  std::vector<PathIndex> paths;
  paths.reserve(raw.samples.size());
  for (const reader::RawSamples& samples : raw.samples) {
    paths.push_back(raw.add_path_to(samples.node, timeline.paths));
    if (functions != nullptr && !samples.external_call.empty())
      paths.back() =
          timeline.paths.child(paths.back(), functions->intern(library_function(samples)));
  }
  for (const reader::RawSlice& slice : raw.timeline) {
    const PathIndex path = paths[slice.samples];
    if (timeline.paths[path].function == FunctionTable::kOutside) continue;
    const Span::State runnable =
        slice.queued_ns > slice.weight_ns / 2 ? Span::State::kQueued : Span::State::kRunning;
    timeline.spans.push_back({slice.start_ns,
                              slice.start_ns + static_cast<int64_t>(slice.weight_ns),
                              raw.nodes[raw.samples[slice.samples].node].thread, slice.tid, path,
                              slice.blocked ? Span::State::kWaiting : runnable});
  }
  std::ranges::stable_sort(timeline.spans, {},
                           [](const Span& span) { return std::pair(span.thread, span.start_ns); });
  return timeline;
}

void add_durations(const RawProcess& raw, double ns_per_tick, std::vector<Values>& values) {
  // A path that went untimed has only its first calls there.
  for (const auto& [key, calls] : raw.durations) {
    const double ticks = static_cast<double>(key.second) - raw.costs.timed_event;
    if (!raw.nodes[key.first].untimed)
      values[key.first].durations.add(to_whole_ns(ticks * ns_per_tick), calls);
  }
  for (const auto& [key, ns] : raw.slow_samples) {
    const auto [node, least_ticks, place] = key;
    if (!raw.nodes[node].untimed && raw.nodes[place].function != RawNode::kNoFunction)
      values[node].durations.add_samples(
          to_whole_ns(static_cast<double>(least_ticks) * ns_per_tick), raw.nodes[place].function,
          ns);
  }
}

}  // namespace callcap::analysis
