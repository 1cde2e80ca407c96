#include "tools/analysis/durations.h"

#include <unordered_map>

#include "tools/analysis/clock_times.h"
#include "tools/analysis/folds.h"
#include "tools/analysis/timeline.h"

namespace callcap::analysis {
namespace {

// One long call earns a path its histogram, in case that it is called again.
constexpr uint64_t kFewestCallsForPercentiles = 8;

// By node: for how long its call has been open, at least.
std::map<NodeIndex, uint64_t> find_open_calls(const RawProcess& raw, const Lifetime& lifetime) {
  std::map<NodeIndex, uint64_t> open;
  if (raw.phase != 0) return open;
  for (const RawThread& thread : raw.threads) {
    if (!thread.current || thread.is_finished) continue;
    // The entry of a timed call is an event, so it is no later than the last.
    const uint64_t ns =
        to_whole_ns(ticks_since_last_event(thread, lifetime) * lifetime.ns_per_tick);
    for (NodeIndex node = *thread.current; raw.nodes[node].parent != node;
         node = raw.nodes[node].parent) {
      if (!raw.nodes[node].untimed && raw.nodes[node].calls != 0) open[node] = ns;
    }
  }
  return open;
}

// The time of the calls that have ended is known, or bounded by the longest.
void raise_by_totals(const RawProcess& raw, const std::vector<Values>& values,
                     std::map<NodeIndex, uint64_t>& open) {
  if (open.empty()) return;
  std::vector<uint64_t> totals(values.size());
  for (size_t node = values.size(); node-- > open.begin()->first;)
    totals[raw.nodes[node].parent] += totals[node] += values[node].ns;
  for (auto& [node, ns] : open) {
    const Values& own = values[node];
    double ended_ns = static_cast<double>(own.longest_ns) *
                      static_cast<double>(std::max<uint64_t>(own.calls_without_duration(), 1) - 1);
    // A bucket's middle is within a thirtieth of its calls.
    for (const auto& [duration_ns, calls] : own.durations->counts)
      ended_ns += static_cast<double>(duration_ns) * static_cast<double>(calls) * 31 / 30;
    ns = std::max(ns, to_whole_ns(static_cast<double>(totals[node]) - ended_ns));
  }
}

void note_inner_calls(const RawProcess& raw, const FunctionSet& timed,
                      std::vector<Values>& values) {
  if (raw.times_inner_calls) return;
  for (NodeIndex node = 0; node < values.size(); ++node) {
    if (raw.nodes[node].is_inner && contains(timed, raw.nodes[node].function) &&
        !is_shared(raw, node))
      values[node].durations.edit().inner_calls = values[node].calls;
  }
  for (const reader::RawLink& link : raw.links) {
    const RawNode& target = raw.nodes[link.to];
    if (!target.is_inner && contains(timed, target.function) && !is_shared(raw, link.to))
      values[link.to].durations.edit().inner_calls += link.calls;
  }
}

// Those that have histograms and deserve them, or that are to be timed and have an open call.
FunctionSet find_timed_functions(const RawProcess& raw, const std::map<NodeIndex, uint64_t>& open) {
  std::unordered_map<FunctionIndex, uint64_t> calls;
  for (const auto& [key, count] : raw.durations) {
    const RawNode& node = raw.nodes[key.first];
    const bool is_wanted = node.is_to_be_timed || raw.times_inner_calls;
    calls[node.function] += is_wanted ? kFewestCallsForPercentiles : count;
  }
  for (const auto& [node, ns] : open) {
    if (raw.nodes[node].is_to_be_timed)
      calls[raw.nodes[node].function] = kFewestCallsForPercentiles;
  }
  FunctionSet timed;
  for (const auto& [function, count] : calls) {
    if (count < kFewestCallsForPercentiles || function == RawNode::kNoFunction) continue;
    timed.resize(std::max<size_t>(timed.size(), function + 1));
    timed[function] = true;
  }
  return timed;
}

}  // namespace

void add_durations(const RawProcess& raw, const Lifetime& lifetime, std::vector<Values>& values,
                   FunctionTable* functions, Events& events) {
  const auto in_ns = [&](double ticks) { return to_whole_ns(ticks * lifetime.ns_per_tick); };
  for (NodeIndex node = 0; node < values.size(); ++node) {
    // An untimed path knows that only of its first calls.
    if (!raw.nodes[node].untimed)
      values[node].longest_ns = in_ns(static_cast<double>(raw.nodes[node].longest_ticks));
  }
  std::map<NodeIndex, uint64_t> open = find_open_calls(raw, lifetime);
  const FunctionSet timed = find_timed_functions(raw, open);
  const auto has_histogram = [&](NodeIndex node) {
    return !raw.nodes[node].untimed && contains(timed, raw.nodes[node].function);
  };
  for (const auto& [key, calls] : raw.durations) {
    if (has_histogram(key.first))
      values[key.first].durations.edit().add(
          in_ns(static_cast<double>(key.second) - raw.costs.timed_event), calls);
  }
  note_inner_calls(raw, timed, values);
  raise_by_totals(raw, values, open);
  // Nobody knows how long it will go on, so it counts as the longest.
  for (const auto& [node, ns] : open) {
    Values& own = values[node];
    own.longest_ns = std::max(own.longest_ns, ns);
    if (has_histogram(node) && own.calls_without_duration() != 0 && !raw.times_inner_calls)
      own.durations.edit().add(own.longest_ns, 1);
  }
  for (const auto& [key, ns] : raw.slow_samples) {
    const auto [node, least_ticks, place] = key;
    if (has_histogram(node) && raw.nodes[raw.samples[place].node].function != RawNode::kNoFunction)
      events.slow_samples.push_back(
          {raw.nodes[node].thread, raw.add_path_to(node, events.event_paths),
           add_path_of(raw, raw.samples[place], functions, events.event_paths),
           Durations::rounded(in_ns(static_cast<double>(least_ticks))), ns});
  }
}

}  // namespace callcap::analysis
