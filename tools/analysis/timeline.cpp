#include "tools/analysis/timeline.h"

#include <algorithm>

#include "tools/analysis/library_rows.h"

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

std::vector<SliceShares> shares_of_slices(const RawProcess& raw, const Times& times) {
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
  for (const TimeShare& share : times.shares) {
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

PathIndex add_path_of(const RawProcess& raw, const reader::RawSamples& samples,
                      FunctionTable* functions, CallTree& paths) {
  const PathIndex path = raw.add_path_to(samples.node, paths);
  return functions != nullptr && !samples.external_call.empty()
             ? paths.child(path, functions->intern(library_function(samples)))
             : path;
}

void add_spans(const RawProcess& raw, const Times& times, FunctionTable* functions,
               Events& events) {
  std::vector<PathIndex> paths;
  paths.reserve(raw.samples.size());
  for (const reader::RawSamples& samples : raw.samples)
    paths.push_back(add_path_of(raw, samples, functions, events.event_paths));
  const std::vector<SliceShares> shares = shares_of_slices(raw, times);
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

}  // namespace callcap::analysis
