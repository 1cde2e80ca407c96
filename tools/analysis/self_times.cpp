#include "tools/analysis/self_times.h"

#include <algorithm>
#include <numeric>

namespace callcap::analysis {
namespace {

using reader::RawFastCalls;
using reader::RawFold;

// An untimed call reads no clock, so its time is measured together with that of its callers. Such
// nodes and their callers make up a group.
class Groups {
 public:
  explicit Groups(const RawProcess& process)
      : leaders_(process.nodes.size()), has_company_(process.nodes.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (uint32_t index = 0; index < process.nodes.size(); ++index) {
      if (process.nodes[index].untimed) join(index, process.nodes[index].parent);
    }
    for (const RawFold& fold : process.folds) {
      if (process.nodes[fold.to].untimed) join(fold.from, fold.to);
    }
  }

  uint32_t leader_of(uint32_t node) {
    while (leaders_[node] != node) node = leaders_[node] = leaders_[leaders_[node]];
    return node;
  }

  [[nodiscard]] bool has_company(uint32_t node) const { return has_company_[node]; }

 private:
  void join(uint32_t a, uint32_t b) {
    if (a != b) has_company_[a] = has_company_[b] = true;
    const uint32_t first = leader_of(a);
    const uint32_t second = leader_of(b);
    leaders_[std::max(first, second)] = std::min(first, second);
  }

  std::vector<uint32_t> leaders_;
  std::vector<bool> has_company_;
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
  for (const RawThread& thread : process.threads) {
    if (thread.is_finished || !thread.current) continue;
    const auto last =
        static_cast<double>(thread.last_event_ticks ? lifetime.end_ticks - *thread.last_event_ticks
                                                    : thread.uncharged_ticks);
    ticks[*thread.current].all += last;
    if (process.expects_sampler) ticks[*thread.current].while_sampled += last;
  }
  return ticks;
}

// Divides what each group took while a sampler was there among its members, by their samples.
void split_by_samples(const RawProcess& process, const std::vector<Measured>& ticks, Groups& groups,
                      std::vector<double>& times) {
  const auto weight = [&](NodeIndex node) {
    return static_cast<double>(process.nodes[node].sample_weight);
  };
  const auto sampled_ns = [&](NodeIndex node) {
    return ticks[node].all > 0 ? times[node] * (ticks[node].while_sampled / ticks[node].all) : 0;
  };
  std::vector<double> group_ns(times.size());
  std::vector<double> group_weight(times.size());
  for (NodeIndex node = 0; node < times.size(); ++node) {
    group_ns[groups.leader_of(node)] += sampled_ns(node);
    group_weight[groups.leader_of(node)] += weight(node);
  }
  for (NodeIndex node = 0; node < times.size(); ++node) {
    const NodeIndex group = groups.leader_of(node);
    if (group_weight[group] > 0)
      times[node] =
          (times[node] - sampled_ns(node)) + group_ns[group] * weight(node) / group_weight[group];
  }
}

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

SelfTimes estimate_self_times(const RawProcess& process, const Lifetime& lifetime) {
  const std::vector<Measured> ticks = measure(process, lifetime);
  SelfTimes times{.ns = std::vector<double>(ticks.size()),
                  .is_sampled = std::vector<bool>(ticks.size()),
                  .removed_ns = std::vector<uint64_t>(process.threads.size())};
  Groups groups(process);
  const double timed_event_ns = process.costs.timed_event * lifetime.ns_per_tick;
  for (NodeIndex index = 0; index < ticks.size(); ++index) {
    const RawNode& node = process.nodes[index];
    const double measured = ticks[index].all * lifetime.ns_per_tick;
    const double removed = std::min(measured, static_cast<double>(node.intervals) * timed_event_ns);
    times.ns[index] = measured - removed;
    times.is_sampled[index] = groups.has_company(index);
    times.removed_ns[node.thread] += to_whole_ns(removed);
  }
  split_by_samples(process, ticks, groups, times.ns);
  give_calls_to_callees(process, process.costs.bare_call * lifetime.ns_per_tick, times.ns);
  return times;
}

}  // namespace callcap::analysis
