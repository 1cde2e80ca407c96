#include "tools/analysis/clock_times.h"

#include <algorithm>
#include <numeric>

namespace callcap::analysis {
namespace {

void find_groups(const RawProcess& process, ClockTimes& times) {
  std::vector<NodeIndex> leaders(process.nodes.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](NodeIndex node) {
    while (leaders[node] != node) node = leaders[node] = leaders[leaders[node]];
    return node;
  };
  const auto join = [&](NodeIndex a, NodeIndex b) {
    if (a != b) times.nodes[a].group = times.nodes[b].group = 0;
    const NodeIndex first = leader_of(a);
    const NodeIndex second = leader_of(b);
    leaders[std::max(first, second)] = std::min(first, second);
  };
  for (NodeIndex node = 0; node < leaders.size(); ++node) {
    if (process.nodes[node].untimed) join(node, process.nodes[node].parent);
  }
  for (const reader::RawLink& link : process.links) {
    if (process.nodes[link.to].untimed) join(link.from, link.to);
  }
  uint32_t groups = 0;
  for (NodeIndex node = 0; node < leaders.size(); ++node) {
    uint32_t& group = times.nodes[node].group;
    if (group != ClockTimes::kAlone)
      group = leader_of(node) == node ? groups++ : times.nodes[leader_of(node)].group;
  }
  times.group_ns.resize(groups);
}

void charge_nodes(const RawProcess& process, const Lifetime& lifetime, ClockTimes& times) {
  const auto charge = [&](NodeIndex index, double ticks, double pooled_ticks) {
    ClockTimes::Node& node = times.nodes[index];
    if (node.group == ClockTimes::kAlone) pooled_ticks = 0;
    node.own_ns += (ticks - pooled_ticks) * lifetime.ns_per_tick;
    node.pooled_ns += pooled_ticks * lifetime.ns_per_tick;
  };
  for (NodeIndex index = 0; index < process.nodes.size(); ++index) {
    const RawNode& node = process.nodes[index];
    charge(index, static_cast<double>(node.self_ticks), static_cast<double>(node.sampled_ticks));
  }
  const double pooled = process.expects_sampler || process.costs.clock_read != 0 ? 1 : 0;
  for (const RawThread& thread : process.threads) {
    const double last = ticks_since_last_event(thread, lifetime);
    if (thread.current) charge(*thread.current, last, last * pooled);
    // Another node of its group may have been charged with it, so this one can go below 0.
    const double before = -static_cast<double>(thread.ticks_before);
    if (thread.current_before) charge(*thread.current_before, before, before * pooled);
  }
}

}  // namespace

double ticks_since_last_event(const RawThread& thread, const Lifetime& lifetime) {
  if (thread.is_finished) return 0;
  return static_cast<double>(thread.last_event_ticks ? lifetime.end_ticks - *thread.last_event_ticks
                                                     : thread.uncharged_ticks);
}

ClockTimes read_clock_times(const RawProcess& process, const Lifetime& lifetime) {
  ClockTimes times{.nodes = std::vector<ClockTimes::Node>(process.nodes.size()),
                   .group_ns = {},
                   .thread_ns = std::vector<double>(process.threads.size()),
                   .hook_ns = {}};
  for (const RawThread& thread : process.threads)
    times.hook_ns.push_back(static_cast<double>(thread.growth_ticks) * lifetime.ns_per_tick);
  find_groups(process, times);
  charge_nodes(process, lifetime, times);
  const double event_ns = process.costs.timed_event * lifetime.ns_per_tick;
  for (NodeIndex index = 0; index < times.nodes.size(); ++index) {
    ClockTimes::Node& node = times.nodes[index];
    const double all_ns = node.own_ns + node.pooled_ns;
    const double removed_ns = std::min(
        std::max(all_ns, 0.0), static_cast<double>(process.nodes[index].intervals) * event_ns);
    const double kept = removed_ns > 0 ? 1 - removed_ns / all_ns : 1;
    node = {std::max(node.own_ns * kept, 0.0), node.pooled_ns * kept,
            static_cast<float>(removed_ns), node.group};
    times.hook_ns[process.nodes[index].thread] += removed_ns;
    if (node.group != ClockTimes::kAlone) times.group_ns[node.group] += node.pooled_ns;
  }
  for (double& ns : times.group_ns) ns = std::max(ns, 0.0);
  for (const reader::RawIntervals& timed : process.intervals) {
    ClockTimes::Node& node = times.nodes[timed.node];
    if (node.group == ClockTimes::kAlone) continue;
    const double ns = std::min(static_cast<double>(timed.long_ticks) * lifetime.ns_per_tick,
                               times.group_ns[node.group]);
    times.group_ns[node.group] -= ns;
    node.own_ns += ns;
  }
  uint32_t groups = 0;
  for (NodeIndex index = 0; index < times.nodes.size(); ++index) {
    const ClockTimes::Node& node = times.nodes[index];
    times.thread_ns[process.nodes[index].thread] +=
        node.own_ns + (node.group == groups ? times.group_ns[groups++] : 0);
  }
  return times;
}

}  // namespace callcap::analysis
