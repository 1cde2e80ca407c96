#include "tools/analysis/hook_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace callcap::analysis {
namespace {

using reader::RawFastCalls;

// The smallest functions run their hooks in the shadow of the call and the return. Where the
// calibrated costs of all these exceed a thread's time, this is the part that fits into it.
std::vector<double> share_of_costs_that_fits(const RawProcess& process, double call_ns,
                                             const std::vector<double>& times) {
  std::vector<double> available(process.threads.size());
  for (size_t index = 0; index < times.size(); ++index)
    available[process.nodes[index].thread] += times[index];
  std::vector<double> needed(available.size());
  for (const RawFastCalls& fast : process.fast_calls)
    needed[process.nodes[fast.callee].thread] += static_cast<double>(fast.calls) * call_ns;
  for (size_t thread = 0; thread < needed.size(); ++thread)
    available[thread] = needed[thread] > available[thread] ? available[thread] / needed[thread] : 1;
  return available;
}

// The calibration runs three tiny functions. A program that goes through many also pays for the
// room that their hooks take in the caches. From 0, for one hot path, to 1 for a thousand.
double crowding_of(const RawProcess& process) {
  double sum = 0;
  double sum_of_logarithms = 0;
  for (const RawFastCalls& fast : process.fast_calls) {
    const auto calls = static_cast<double>(fast.calls);
    sum += calls;
    sum_of_logarithms += calls * static_cast<double>(std::bit_width(fast.calls));
  }
  const double entropy = sum > 0 ? std::log2(sum) - sum_of_logarithms / sum : 0;
  return std::clamp(entropy / 10, 0.0, 1.0);
}

// The call of a kept function is itself a cost, since the plain build would have inlined it.
void add_fast_paths(const RawProcess& process, double ns_per_tick, const SelfTimes& times,
                    HookCost& cost) {
  const double hooks_ns = process.costs.fast_hooks * ns_per_tick *
                          (1 + (process.costs.when_crowded - 1) * crowding_of(process));
  // A thunk that reads no clock takes about half as long as one that does.
  const double thunk_ns = process.costs.timed_event * ns_per_tick / 2;
  const double call_ns = process.costs.bare_call * ns_per_tick;
  const std::vector<double> fits = share_of_costs_that_fits(process, hooks_ns + call_ns, times.ns);
  for (const RawFastCalls& fast : process.fast_calls) {
    const RawNode& callee = process.nodes[fast.callee];
    const uint64_t ns =
        to_whole_ns(static_cast<double>(fast.calls) * (hooks_ns + (callee.kept ? call_ns : 0)) *
                        fits[callee.thread] +
                    static_cast<double>(fast.in_thunk) * thunk_ns);
    cost.by_node[fast.callee] += ns;
    cost.by_thread[callee.thread] += ns;
  }
}

// A thread's timing is shared among its paths by their timed calls, and its growth evenly.
void add_thunks(const RawProcess& process, double ns_per_tick, const SelfTimes& times,
                HookCost& cost) {
  std::vector<double> timed_calls;
  timed_calls.reserve(process.nodes.size());
  for (const RawNode& node : process.nodes) timed_calls.push_back(static_cast<double>(node.calls));
  for (const RawFastCalls& fast : process.fast_calls)
    timed_calls[fast.callee] -= static_cast<double>(fast.calls);
  struct Sums {
    double timed_calls = 0;
    double paths = 0;
    double growth_ns = 0;
  };
  std::vector<Sums> sums(process.threads.size());
  for (size_t index = 0; index < timed_calls.size(); ++index) {
    sums[process.nodes[index].thread].timed_calls += timed_calls[index];
    ++sums[process.nodes[index].thread].paths;
  }
  for (size_t thread = 0; thread < sums.size(); ++thread) {
    sums[thread].growth_ns =
        static_cast<double>(process.threads[thread].growth_ticks) * ns_per_tick;
    cost.outside_times[thread] = times.removed_ns[thread] + to_whole_ns(sums[thread].growth_ns);
    cost.by_thread[thread] += cost.outside_times[thread];
  }
  for (size_t index = 0; index < timed_calls.size(); ++index) {
    const uint32_t thread = process.nodes[index].thread;
    cost.by_node[index] +=
        to_whole_ns(static_cast<double>(times.removed_ns[thread]) * timed_calls[index] /
                        std::max(sums[thread].timed_calls, 1.0) +
                    sums[thread].growth_ns / sums[thread].paths);
  }
}

}  // namespace

HookCost estimate_hook_cost(const RawProcess& process, double ns_per_tick, const SelfTimes& times) {
  HookCost cost{.by_node = std::vector<uint64_t>(process.nodes.size()),
                .by_thread = std::vector<uint64_t>(process.threads.size()),
                .outside_times = std::vector<uint64_t>(process.threads.size())};
  add_fast_paths(process, ns_per_tick, times, cost);
  add_thunks(process, ns_per_tick, times, cost);
  return cost;
}

}  // namespace callcap::analysis
