#include "reader/self_times.h"

#include <algorithm>
#include <numeric>

#include "format/gate.h"

namespace callcap::reader {
namespace {

// An untimed call reads no clock, so its time is measured together with that of its callers.
class Pools {
 public:
  explicit Pools(const RawProcess& process)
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

// A thread that hangs, or is killed, has had no event to charge its last interval.
std::vector<double> measured_ticks(const RawProcess& process, const Lifetime& lifetime) {
  std::vector<double> ticks;
  ticks.reserve(process.nodes.size());
  for (const RawNode& node : process.nodes) ticks.push_back(static_cast<double>(node.self_ticks));
  for (const RawThread& thread : process.threads) {
    const format::Thread& record = thread.record;
    const auto current = thread.current;
    if (record.finished != 0 || !current) continue;
    const uint64_t end = format::gate::reading(record.gate, lifetime.end_ticks);
    ticks[*current] += static_cast<double>(
        std::max<int64_t>(format::gate::ticks_between(record.last_event, end), 0));
  }
  return ticks;
}

// As the process calibrated them, in nanoseconds.
struct Costs {
  Costs(const format::Process& header, double ns_per_tick)
      : timed_event(static_cast<double>(header.timed_event_cost) * ns_per_tick /
                    format::kCostScale),
        fast_hooks(static_cast<double>(header.untimed_call_cost) * ns_per_tick /
                   format::kCostScale),
        bare_call(static_cast<double>(header.bare_call_cost) * ns_per_tick / format::kCostScale) {}

  double timed_event;
  double fast_hooks;
  double bare_call;
};

// Takes the cost of timing out of `times`, which come in as ticks and leave as nanoseconds.
void remove_cost_of_timing(const RawProcess& process, double ns_per_tick, const Costs& costs,
                           std::vector<double>& times, std::vector<Thread>& threads) {
  for (size_t index = 0; index < times.size(); ++index) {
    const RawNode& node = process.nodes[index];
    const double measured = times[index] * ns_per_tick;
    const double removed =
        std::min(measured, static_cast<double>(node.intervals) * costs.timed_event);
    times[index] = measured - removed;
    threads[node.thread].removed_ns += to_whole_ns(removed);
  }
}

// The smallest functions run their hooks in the shadow of the call and the return. Where the
// calibrated costs of all these exceed a thread's time, this is the part that fits into it.
std::vector<double> share_of_costs_that_fits(const RawProcess& process, const Costs& costs,
                                             const std::vector<double>& times) {
  std::vector<double> available(process.threads.size());
  for (size_t index = 0; index < times.size(); ++index)
    available[process.nodes[index].thread] += times[index];
  std::vector<double> needed(available.size());
  for (const RawFastCalls& fast : process.fast_calls) {
    needed[process.nodes[fast.callee].thread] +=
        static_cast<double>(fast.calls) * (costs.fast_hooks + costs.bare_call);
  }
  for (size_t thread = 0; thread < needed.size(); ++thread)
    available[thread] = needed[thread] > available[thread] ? available[thread] / needed[thread] : 1;
  return available;
}

// What the thunks cost a thread is shared among its paths: timing by their timed calls, and growth
// evenly.
void estimate_hook_cost(const RawProcess& process, double ns_per_tick, const Costs& costs,
                        const std::vector<double>& times, std::vector<Values>& values,
                        std::vector<Thread>& threads) {
  const std::vector<double> fits = share_of_costs_that_fits(process, costs, times);
  std::vector<double> timed_calls(values.size());
  for (size_t index = 0; index < values.size(); ++index)
    timed_calls[index] = static_cast<double>(values[index].calls);
  for (const RawFastCalls& fast : process.fast_calls) {
    timed_calls[fast.callee] -= static_cast<double>(fast.calls);
    const double each = costs.fast_hooks + (process.nodes[fast.callee].kept ? costs.bare_call : 0);
    values[fast.callee].hook_ns += to_whole_ns(static_cast<double>(fast.calls) * each *
                                               fits[process.nodes[fast.callee].thread]);
  }
  struct Sums {
    double timed_calls = 0;
    double paths = 0;
  };
  std::vector<Sums> sums(threads.size());
  for (size_t index = 0; index < values.size(); ++index) {
    sums[process.nodes[index].thread].timed_calls += timed_calls[index];
    ++sums[process.nodes[index].thread].paths;
  }
  const auto growth_ns = [&](size_t thread) {
    return static_cast<double>(process.threads[thread].record.growth_ticks) * ns_per_tick;
  };
  for (size_t index = 0; index < values.size(); ++index) {
    const uint32_t thread = process.nodes[index].thread;
    threads[thread].hook_ns += values[index].hook_ns;
    values[index].hook_ns +=
        to_whole_ns(static_cast<double>(threads[thread].removed_ns) * timed_calls[index] /
                        std::max(sums[thread].timed_calls, 1.0) +
                    growth_ns(thread) / sums[thread].paths);
  }
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread].removed_ns += to_whole_ns(growth_ns(thread));
    threads[thread].hook_ns += threads[thread].removed_ns;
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

// Divides each pool's time among its members in proportion to their samples, if it has any.
void split_by_samples(const RawProcess& process, Pools& pools, std::vector<double>& times) {
  const auto weight = [&](uint32_t node) {
    return static_cast<double>(process.nodes[node].sample_weight);
  };
  std::vector<double> pool_ns(times.size());
  std::vector<double> pool_weight(times.size());
  for (uint32_t index = 0; index < times.size(); ++index) {
    pool_ns[pools.leader_of(index)] += times[index];
    pool_weight[pools.leader_of(index)] += weight(index);
  }
  for (uint32_t index = 0; index < times.size(); ++index) {
    const uint32_t pool = pools.leader_of(index);
    if (pool_weight[pool] > 0) times[index] = pool_ns[pool] * weight(index) / pool_weight[pool];
  }
}

}  // namespace

std::vector<Values> compute_values(const RawProcess& process, const Lifetime& lifetime,
                                   std::vector<Thread>& threads) {
  std::vector<Values> values(process.nodes.size());
  for (size_t index = 0; index < values.size(); ++index) {
    values[index].calls = process.nodes[index].calls;
  }
  for (const RawFold& fold : process.folds) values[fold.to].recursive = true;
  if (process.header.mode == format::Mode::kCounts) return values;

  std::vector<double> times = measured_ticks(process, lifetime);
  const Costs costs(process.header, lifetime.ns_per_tick);
  remove_cost_of_timing(process, lifetime.ns_per_tick, costs, times, threads);
  estimate_hook_cost(process, lifetime.ns_per_tick, costs, times, values, threads);

  Pools pools(process);
  split_by_samples(process, pools, times);
  give_calls_to_callees(process, costs.bare_call, times);

  for (uint32_t index = 0; index < values.size(); ++index) {
    const RawNode& node = process.nodes[index];
    Values& value = values[index];
    value.self_sampled = pools.has_company(index);
    value.total_sampled = node.untimed;
    value.self_ns = to_whole_ns(times[index]);
    value.longest_ns = to_whole_ns(static_cast<double>(node.longest_ticks) * lifetime.ns_per_tick);
    if (value.self_sampled) {
      threads[node.thread].sampled_ns += value.self_ns;
      threads[node.thread].samples += node.samples;
    }
  }
  return values;
}

}  // namespace callcap::reader
