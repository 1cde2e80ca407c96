#include "tools/analysis/self_times.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <numeric>

#include "tools/analysis/shares.h"

namespace callcap::analysis {
namespace {

using reader::RawFastCalls;
using reader::RawLink;

// An untimed call reads no clock, so its time is measured together with that of its callers. Such
// nodes and their callers make up a group.
class Groups {
 public:
  explicit Groups(const RawProcess& process)
      : leaders_(process.nodes.size()), is_in_group_(process.nodes.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (uint32_t index = 0; index < process.nodes.size(); ++index) {
      if (process.nodes[index].untimed) join(index, process.nodes[index].parent);
    }
    for (const RawLink& link : process.links) {
      if (process.nodes[link.to].untimed) join(link.from, link.to);
    }
  }

  uint32_t leader_of(uint32_t node) {
    while (leaders_[node] != node) node = leaders_[node] = leaders_[leaders_[node]];
    return node;
  }

  [[nodiscard]] bool is_in_group(uint32_t node) const { return is_in_group_[node]; }

 private:
  void join(uint32_t a, uint32_t b) {
    if (a != b) is_in_group_[a] = is_in_group_[b] = true;
    const uint32_t first = leader_of(a);
    const uint32_t second = leader_of(b);
    leaders_[std::max(first, second)] = std::min(first, second);
  }

  std::vector<uint32_t> leaders_;
  std::vector<bool> is_in_group_;
};

// In ticks.
struct Measured {
  double all = 0;
  double while_sampled = 0;
};

std::vector<Measured> measure(const RawProcess& process, const Lifetime& lifetime) {
  std::vector<Measured> ticks;
  ticks.reserve(process.nodes.size());
  for (const RawNode& node : process.nodes)
    ticks.push_back(
        {static_cast<double>(node.self_ticks), static_cast<double>(node.sampled_ticks)});
  const auto add = [&](std::optional<NodeIndex> node, double amount) {
    if (!node) return;
    ticks[*node].all += amount;
    if (process.expects_sampler) ticks[*node].while_sampled += amount;
  };
  for (const RawThread& thread : process.threads) {
    add(thread.current, ticks_since_last_event(thread, lifetime));
    // Another node of its group may have been charged with it, so this one can go below 0.
    add(thread.current_before, -static_cast<double>(thread.ticks_before));
  }
  return ticks;
}

// Divides what each group took while a sampler was there among its members.
class GroupSplitter {
 public:
  GroupSplitter(const RawProcess& process, const std::vector<Measured>& ticks, Groups& groups,
                SelfTimes& times)
      : process_(process), times_(times), sums_(times.ns.size()), untimed_calls_(times.ns.size()) {
    for (const RawFastCalls& fast : process.fast_calls)
      untimed_calls_[fast.callee] += static_cast<double>(fast.calls);
    places_.reserve(times.ns.size());
    members_.reserve(times.ns.size());
    for (NodeIndex node = 0; node < times.ns.size(); ++node) {
      if (!groups.is_in_group(node)) continue;
      const double sampled_ns =
          ticks[node].all != 0 ? times.ns[node] * (ticks[node].while_sampled / ticks[node].all) : 0;
      const Place& place =
          places_.emplace_back(Place{node, &sums_[groups.leader_of(node)], sampled_ns});
      members_.push_back({.function = process.nodes[node].function,
                          .seen_ns = static_cast<double>(process.nodes[node].sample_weight)});
      place.group->ns += sampled_ns;
      place.group->seen_ns += members_.back().seen_ns;
    }
  }

  void split(std::span<const double> work) {
    const double measured_interval_ns = process_.sample_interval_ns();
    const double interval_ns = measured_interval_ns > 0 ? measured_interval_ns : kUsualIntervalNs;
    if (process_.tells_timed_calls) {
      expect_of_untimed_members(work);
      expect_of_timed_members();
    }
    const std::vector<double> weights = weigh_members(members_, interval_ns);
    for (size_t index = 0; index < places_.size(); ++index)
      places_[index].group->weight += weights[index];
    for (size_t index = 0; index < places_.size(); ++index) {
      const auto& [node, group, sampled_ns] = places_[index];
      const double group_ns = std::max(group->ns, 0.0);
      const double share_ns = group->weight > 0 ? group_ns * weights[index] / group->weight
                                                : std::clamp(sampled_ns, 0.0, group_ns);
      times_.ns[node] = (times_.ns[node] - sampled_ns) + share_ns;
      // A group that the sampler has missed much of has had longer intervals.
      const double step_ns =
          std::max(interval_ns, group_ns * interval_ns / (group->seen_ns + interval_ns));
      times_.variance[node] =
          static_cast<float>(share_ns * step_ns * (1 - share_ns / (group_ns + step_ns)));
    }
  }

 private:
  static constexpr double kUsualIntervalNs = 1e6;
  // An untimed path has proved its calls to be shorter. Any more is the time of others.
  static constexpr double kLongestShortCallNs = 2000;

  struct GroupSums {
    double ns = 0;
    double seen_ns = 0;
    double untimed_ns = 0;  // As expected.
    double timed_ns = 0;    // As measured, with untimed calls.
    double weight = 0;
  };
  struct Place {
    NodeIndex node;
    GroupSums* group;
    double sampled_ns;
  };
  struct Rate {
    double ns = 0;
    double units = 0;
  };

  [[nodiscard]] Rate timed_calls_of(NodeIndex node) const {
    const double calls =
        std::max(static_cast<double>(process_.nodes[node].calls) - untimed_calls_[node], 0.0);
    return {std::clamp(times_.ns[node], 0.0, calls * kLongestShortCallNs), calls};
  }

  [[nodiscard]] double ns_per_work(std::span<const double> work) const {
    Rate rate;
    for (size_t node = 0; node < work.size(); ++node) {
      rate.ns += work[node] > 0 ? times_.ns[node] : 0;
      rate.units += work[node];
    }
    for (const reader::RawSamples& samples : process_.samples) {
      if (!work.empty() && work[samples.node] > 0)
        rate.ns -= static_cast<double>(samples.external_call.empty() ? samples.blocked_ns
                                                                     : samples.weight_ns);
    }
    return rate.ns > 0 ? rate.ns / rate.units : 0;
  }

  void expect_of_untimed_members(std::span<const double> work) {
    llvm::DenseMap<uint64_t, Rate> rates;  // By function.
    for (const Place& place : places_) {
      if (!process_.nodes[place.node].untimed) continue;
      const Rate own = timed_calls_of(place.node);
      Rate& rate = rates[process_.nodes[place.node].function];
      rate = {rate.ns + own.ns, rate.units + own.units};
    }
    const double work_ns = ns_per_work(work);
    for (size_t index = 0; index < places_.size(); ++index) {
      const NodeIndex node = places_[index].node;
      if (!process_.nodes[node].untimed) continue;
      Member& member = members_[index];
      const Rate& rate = rates[member.function];
      const bool has_work = work_ns > 0 && work[node] > 0;
      const double call_ns = std::max(rate.ns / std::max(rate.units, 1.0), 1.0);
      member.is_known = has_work || rate.units > 0;
      member.expected_ns =
          has_work ? work[node] * work_ns
                   : untimed_calls_[node] * call_ns +
                         std::clamp(places_[index].sampled_ns, 0.0, timed_calls_of(node).ns);
      places_[index].group->untimed_ns += member.expected_ns;
    }
  }

  // They get what the untimed ones leave.
  void expect_of_timed_members() {
    constexpr double kLeastShare = 0.01;
    for (const Place& place : places_) {
      if (!process_.nodes[place.node].untimed)
        place.group->timed_ns += std::max(place.sampled_ns, 0.0);
    }
    for (size_t index = 0; index < places_.size(); ++index) {
      const auto& [node, group, sampled_ns] = places_[index];
      Member& member = members_[index];
      member.coverage = group->ns > 0 ? std::min(group->seen_ns / group->ns, 1.0) : 0;
      if (process_.nodes[node].untimed) {
        if (group->untimed_ns > group->ns)
          member.expected_ns *= std::max(group->ns, 0.0) / std::max(group->untimed_ns, 1.0);
        continue;
      }
      member.is_known = true;
      if (sampled_ns > 0)
        member.expected_ns =
            sampled_ns * std::max((group->ns - group->untimed_ns) / group->timed_ns, kLeastShare);
    }
  }

  const RawProcess& process_;
  SelfTimes& times_;
  std::vector<GroupSums> sums_;  // These two by node.
  std::vector<double> untimed_calls_;
  std::vector<Place> places_;  // These two by member.
  std::vector<Member> members_;
};

// A sample sees the callee only between the hooks' two stores, so its call and return look like the
// caller's time. They are moved over, as far as the caller's time goes.
void give_calls_to_callees(const RawProcess& process, double call_ns, std::vector<double>& times) {
  std::vector<double> owed(times.size());
  for (const RawFastCalls& fast : process.fast_calls)
    owed[fast.caller] += static_cast<double>(fast.calls) * call_ns;
  const std::vector<double> before = times;
  for (const RawFastCalls& fast : process.fast_calls) {
    const double share =
        owed[fast.caller] > before[fast.caller] ? before[fast.caller] / owed[fast.caller] : 1;
    const double moved = static_cast<double>(fast.calls) * call_ns * share;
    times[fast.caller] -= moved;
    times[fast.callee] += moved;
  }
}

}  // namespace

double ticks_since_last_event(const RawThread& thread, const Lifetime& lifetime) {
  if (thread.is_finished) return 0;
  return static_cast<double>(thread.last_event_ticks ? lifetime.end_ticks - *thread.last_event_ticks
                                                     : thread.uncharged_ticks);
}

SelfTimes estimate_self_times(const RawProcess& process, const Lifetime& lifetime,
                              std::span<const double> work) {
  const std::vector<Measured> ticks = measure(process, lifetime);
  SelfTimes times{.ns = std::vector<double>(ticks.size()),
                  .variance = std::vector<float>(ticks.size()),
                  .is_sampled = std::vector<bool>(ticks.size()),
                  .removed_ns = std::vector<uint64_t>(process.threads.size())};
  Groups groups(process);
  const double timed_event_ns = process.costs.timed_event * lifetime.ns_per_tick;
  for (NodeIndex index = 0; index < ticks.size(); ++index) {
    const RawNode& node = process.nodes[index];
    const double measured = ticks[index].all * lifetime.ns_per_tick;
    const double removed =
        std::min(std::max(measured, 0.0), static_cast<double>(node.intervals) * timed_event_ns);
    times.ns[index] = measured - removed;
    times.is_sampled[index] = groups.is_in_group(index);
    times.removed_ns[node.thread] += to_whole_ns(removed);
  }
  GroupSplitter(process, ticks, groups, times).split(work);
  for (double& ns : times.ns) ns = std::max(ns, 0.0);
  give_calls_to_callees(process, process.costs.bare_call * lifetime.ns_per_tick, times.ns);
  return times;
}

}  // namespace callcap::analysis
