#include "reader/self_times.h"

#include <algorithm>
#include <numeric>

#include "format/gate.h"

namespace callcap::reader {
namespace {

// An untimed call reads no clock, so its time is measured together with that of its callers.
class Pools {
 public:
  explicit Pools(const RawProcess& process) : leaders_(process.nodes.size()) {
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

 private:
  void join(uint32_t a, uint32_t b) {
    const uint32_t first = leader_of(a);
    const uint32_t second = leader_of(b);
    leaders_[std::max(first, second)] = std::min(first, second);
  }

  std::vector<uint32_t> leaders_;
};

struct Pool {
  double ns = 0;
  double sample_weight = 0;
  uint32_t members = 0;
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

// Takes the hooks' cost out of `times`, which come in as ticks and leave as nanoseconds.
void remove_hook_cost(const RawProcess& process, double ns_per_tick, std::vector<double>& times,
                      std::vector<Thread>& threads) {
  const double scale = ns_per_tick / format::kCostScale;
  const double event_ns = static_cast<double>(process.header.timed_event_cost) * scale;
  const double untimed_call_ns = static_cast<double>(process.header.untimed_call_cost) * scale;
  for (size_t index = 0; index < times.size(); ++index) {
    const RawNode& node = process.nodes[index];
    Thread& thread = threads[node.thread];
    const double measured = times[index] * ns_per_tick;
    const double removed = std::min(measured, static_cast<double>(node.intervals) * event_ns);
    times[index] = measured - removed;
    thread.removed_ns += to_whole_ns(removed);
    if (node.untimed)
      thread.hook_ns += to_whole_ns(static_cast<double>(node.calls) * untimed_call_ns);
  }
  for (size_t index = 0; index < threads.size(); ++index) {
    const auto growth_ticks = static_cast<double>(process.threads[index].record.growth_ticks);
    threads[index].removed_ns += to_whole_ns(growth_ticks * ns_per_tick);
    threads[index].hook_ns += threads[index].removed_ns;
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
  remove_hook_cost(process, lifetime.ns_per_tick, times, threads);

  Pools membership(process);
  std::vector<Pool> pools(values.size());
  for (uint32_t index = 0; index < values.size(); ++index) {
    Pool& pool = pools[membership.leader_of(index)];
    pool.ns += times[index];
    pool.sample_weight += static_cast<double>(process.nodes[index].sample_weight);
    ++pool.members;
  }
  for (uint32_t index = 0; index < values.size(); ++index) {
    const RawNode& node = process.nodes[index];
    const Pool& pool = pools[membership.leader_of(index)];
    Values& value = values[index];
    value.self_sampled = pool.members > 1;
    value.total_sampled = node.untimed;
    if (value.self_sampled && pool.sample_weight > 0) {
      times[index] = pool.ns * static_cast<double>(node.sample_weight) / pool.sample_weight;
    }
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
