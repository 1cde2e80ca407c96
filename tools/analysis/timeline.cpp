#include "tools/analysis/timeline.h"

#include <algorithm>

#include "tools/analysis/self_times.h"
#include "tools/analysis/waits.h"

namespace callcap::analysis {
namespace {

SliceShares seen_in(const reader::RawSlice& slice) {
  if (slice.blocked || slice.weight_ns == 0) return {.blocked = 1};
  return {.cpu = 1 - static_cast<double>(std::min(slice.queued_ns, slice.weight_ns)) /
                         static_cast<double>(slice.weight_ns)};
}

// Moves a share as far towards 0 or 1 as the mean of its like has to move.
double corrected(double share, double mean, double right_mean) {
  if (right_mean < mean) return share * right_mean / mean;
  return mean < 1 ? share + (1 - share) * (right_mean - mean) / (1 - mean) : share;
}

}  // namespace

std::vector<SliceShares> shares_of_slices(const RawProcess& raw) {
  struct Place {
    double ns = 0;
    SliceShares seen;
    SliceShares right;  // Its scale is its time in the tables.
  };
  std::vector<Place> places(raw.samples.size());
  for (const reader::RawSlice& slice : raw.timeline) {
    Place& place = places[slice.samples];
    const auto ns = static_cast<double>(slice.weight_ns);
    place.ns += ns;
    place.seen.cpu += ns * seen_in(slice).cpu;
    place.seen.blocked += ns * seen_in(slice).blocked;
  }
  std::vector<Values> values(raw.nodes.size());
  const Lifetime lifetime = find_lifetime(raw);
  const SelfTimes times = estimate_self_times(raw, lifetime);
  for (size_t node = 0; node < values.size(); ++node) {
    values[node].ns = to_whole_ns(times.ns[node]);
    values[node].calls = raw.nodes[node].calls;
  }
  Events unused;
  add_durations(raw, lifetime.ns_per_tick, values, unused);
  const Waits waits = estimate_waits(raw, lifetime.ns_per_tick, values, times.removed_ns);
  for (const TimeShare& share : waits.shares) {
    const double ns = std::max(static_cast<double>(share.ns), 1.0);
    if (share.samples != nullptr)
      places[share.samples - raw.samples.data()].right = {
          static_cast<double>(share.cpu_ns) / ns, static_cast<double>(share.blocked_ns) / ns, ns};
  }
  std::vector<SliceShares> shares;
  shares.reserve(raw.timeline.size());
  for (const reader::RawSlice& slice : raw.timeline) {
    const Place& place = places[slice.samples];
    const double ns = std::max(place.ns, 1.0);
    const SliceShares seen = seen_in(slice);
    const double cpu = corrected(seen.cpu, place.seen.cpu / ns, place.right.cpu);
    shares.push_back(
        {cpu,
         std::min(corrected(seen.blocked, place.seen.blocked / ns, place.right.blocked), 1 - cpu),
         std::max(place.right.scale / ns, 0.001)});
  }
  return shares;
}

Function library_function(const reader::RawSamples& samples) {
  return {.symbol = samples.external_call,
          .file = "",
          .library = samples.library.empty() ? Function::kUnknownLibrary : samples.library};
}

void add_spans(const RawProcess& raw, FunctionTable* functions, Events& events) {
  std::vector<PathIndex> paths;
  paths.reserve(raw.samples.size());
  for (const reader::RawSamples& samples : raw.samples) {
    paths.push_back(raw.add_path_to(samples.node, events.event_paths));
    if (functions != nullptr && !samples.external_call.empty())
      paths.back() =
          events.event_paths.child(paths.back(), functions->intern(library_function(samples)));
  }
  const std::vector<SliceShares> shares = shares_of_slices(raw);
  for (const reader::RawSlice& slice : raw.timeline) {
    const SliceShares& share = shares[&slice - raw.timeline.data()];
    const PathIndex path = paths[slice.samples];
    if (events.event_paths[path].function == FunctionTable::kOutside) continue;
    const Span::State runnable =
        slice.queued_ns > slice.weight_ns / 2 ? Span::State::kQueued : Span::State::kRunning;
    events.spans.push_back({slice.start_ns, slice.start_ns + static_cast<int64_t>(slice.weight_ns),
                            raw.nodes[raw.samples[slice.samples].node].thread, slice.tid, path,
                            slice.blocked ? Span::State::kWaiting : runnable,
                            static_cast<float>(share.cpu), static_cast<float>(share.blocked),
                            static_cast<float>(share.scale)});
  }
  std::ranges::stable_sort(events.spans, {},
                           [](const Span& span) { return std::pair(span.thread, span.start_ns); });
}

void add_durations(const RawProcess& raw, double ns_per_tick, std::vector<Values>& values,
                   Events& events) {
  // A path that went untimed has only its first calls there.
  for (const auto& [key, calls] : raw.durations) {
    const double ticks = static_cast<double>(key.second) - raw.costs.timed_event;
    if (!raw.nodes[key.first].untimed)
      values[key.first].durations.edit().add(to_whole_ns(ticks * ns_per_tick), calls);
  }
  for (const auto& [key, ns] : raw.slow_samples) {
    const auto [node, least_ticks, place] = key;
    if (!raw.nodes[node].untimed && raw.nodes[place].function != RawNode::kNoFunction)
      events.slow_samples.push_back(
          {raw.nodes[node].thread, raw.add_path_to(node, events.event_paths),
           raw.add_path_to(place, events.event_paths),
           Durations::rounded(to_whole_ns(static_cast<double>(least_ticks) * ns_per_tick)), ns});
  }
}

}  // namespace callcap::analysis
