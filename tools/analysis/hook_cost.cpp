#include "tools/analysis/hook_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace callcap::analysis {
namespace {

using reader::RawFastCalls;

// The three constants here were fitted to `bench/run overhead`, which shows the result beside the
// measured slowdown.
constexpr double kLeastCost = 0.85;
constexpr double kCostOfCrowding = 0.019;
constexpr double kOverlap = 0.7;

// The smallest functions run their hooks in the shadow of the call and the return. So the more of a
// thread's time the hooks would take, the less of their cost counts. This is that part, by thread.
std::vector<double> share_of_costs_that_counts(const RawProcess& process, double call_ns,
                                               const Times& times) {
  std::vector<double> available;
  std::ranges::transform(times.threads, std::back_inserter(available), &ThreadTime::ns);
  std::vector<double> needed(available.size());
  for (const RawFastCalls& fast : process.fast_calls)
    needed[process.nodes[fast.callee].thread] += static_cast<double>(fast.calls) * call_ns;
  for (size_t thread = 0; thread < needed.size(); ++thread) {
    const double room = available[thread];
    available[thread] =
        room > 0 ? room / std::max(room + kOverlap * needed[thread], needed[thread]) : 0;
  }
  return available;
}

// In bits: 0 for one hot path, and 10 for a thousand.
double entropy_of_calls(const RawProcess& process) {
  double sum = 0;
  double sum_of_logarithms = 0;
  for (const RawFastCalls& fast : process.fast_calls) {
    const auto calls = static_cast<double>(fast.calls);
    sum += calls;
    sum_of_logarithms += calls * static_cast<double>(std::bit_width(fast.calls));
  }
  return sum > 0 ? std::max(std::log2(sum) - sum_of_logarithms / sum, 0.0) : 0;
}

// The calibration runs three tiny functions. A program that goes through many also pays for the
// room that their hooks take in the caches.
double ticks_of_fast_hooks(const RawProcess& process) {
  const double call = process.costs.bare_call;
  // Theirs is a difference of two timings. That of a bare call is steadier, and about as large.
  const double calibrated =
      call > 0 ? std::sqrt(call * std::clamp(process.costs.fast_hooks, 0.7 * call, 3 * call))
               : process.costs.fast_hooks;
  return calibrated * (kLeastCost + kCostOfCrowding * std::pow(entropy_of_calls(process), 2));
}

// A thunk that reads no clock takes about half as long as one that does.
double untimed_thunk_ns(const RawProcess& process, double ns_per_tick) {
  return process.costs.timed_event * ns_per_tick / 2;
}

// The call of a kept function is itself a cost, since the plain build would have inlined it.
void add_fast_paths(const RawProcess& process, double ns_per_tick, const Times& times,
                    HookCost& cost) {
  const double hooks_ns = ticks_of_fast_hooks(process) * ns_per_tick;
  const double thunk_ns = untimed_thunk_ns(process, ns_per_tick);
  const double call_ns = process.costs.bare_call * ns_per_tick;
  const std::vector<double> fits = share_of_costs_that_counts(process, hooks_ns, times);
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
void add_thunks(const RawProcess& process, double ns_per_tick, const Times& times, HookCost& cost) {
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
    // A thread that loses its processor inside a hook has not spent that time on the hook.
    cost.by_thread[thread] += to_whole_ns(times.threads[thread].hook_cpu_ns);
  }
  for (size_t index = 0; index < timed_calls.size(); ++index) {
    const uint32_t thread = process.nodes[index].thread;
    cost.by_node[index] +=
        to_whole_ns((times.threads[thread].hook_ns - sums[thread].growth_ns) * timed_calls[index] /
                        std::max(sums[thread].timed_calls, 1.0) +
                    sums[thread].growth_ns / sums[thread].paths);
  }
}

// In a large tree a thunk misses the caches, and takes several times as long as it did in the
// calibration. Samples have seen that, but for the way into the runtime and back.
void add_slow_thunks(const RawProcess& process, double ns_per_tick, const Times& times,
                     HookCost& cost) {
  constexpr double kWholePerSeen = 1.25;
  std::vector<double> known;
  std::ranges::transform(times.threads, std::back_inserter(known), &ThreadTime::hook_ns);
  for (const RawFastCalls& fast : process.fast_calls)
    known[process.nodes[fast.callee].thread] +=
        static_cast<double>(fast.in_thunk) * untimed_thunk_ns(process, ns_per_tick);
  for (size_t thread = 0; thread < known.size(); ++thread) {
    const reader::RawAccount& account = process.threads[thread].account;
    const double running = static_cast<double>(account.cpu_ns) /
                           static_cast<double>(account.cpu_ns + account.queued_ns + 1);
    const double seen = static_cast<double>(account.in_thunks_ns) * running * kWholePerSeen;
    cost.by_thread[thread] += to_whole_ns(std::max(seen - known[thread], 0.0));
  }
}

}  // namespace

HookCost estimate_hook_cost(const RawProcess& process, double ns_per_tick, const Times& times) {
  HookCost cost{.by_node = std::vector<uint64_t>(process.nodes.size()),
                .by_thread = std::vector<uint64_t>(process.threads.size())};
  add_fast_paths(process, ns_per_tick, times, cost);
  add_thunks(process, ns_per_tick, times, cost);
  add_slow_thunks(process, ns_per_tick, times, cost);
  return cost;
}

}  // namespace callcap::analysis
