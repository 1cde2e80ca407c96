#include "tools/analysis/extra_values.h"

#include <algorithm>

namespace callcap::analysis {
namespace {

Metric metric_for(const reader::RawCounter& counter) {
  std::string name = counter.name;
  constexpr std::string_view kOurs[] = {"time",    "calls",  "total",     "self", "longest",
                                        "wait",    "allocs", "bytes",     "live", "live_blocks",
                                        "samples", "work",   "self_work", "cpu",  "self_cpu",
                                        "p50",     "p90",    "p99"};
  if (std::ranges::count(kOurs, name) != 0) name += " (counter)";
  return {.name = name,
          .unit = name == "task-clock" ? Unit::kTime : Unit::kCount,
          .is_counter = true,
          .has_shares = counter.type != CounterType::kMovesBothWays};
}

}  // namespace

size_t index_in(std::vector<Metric>& metrics, Metric metric) {
  const auto known = std::ranges::find(metrics, metric.name, &Metric::name);
  if (known != metrics.end()) return known->extra;
  metric.extra = metrics.size();
  return metrics.emplace_back(std::move(metric)).extra;
}

void add_extra_values(const RawProcess& process, std::vector<Metric>& metrics,
                      std::vector<Values>& values) {
  const auto add = [&](Metric metric, auto value_of) {
    const size_t index = index_in(metrics, std::move(metric));
    for (const reader::RawNodeValues& record : process.node_values)
      values[record.node].extras.add(index, static_cast<int64_t>(value_of(record)));
  };
  using Record = const reader::RawNodeValues&;
  const Process& about = process.about;
  const bool saw_any = std::ranges::any_of(
      process.node_values, [](const auto& one) { return one.allocations.blocks != 0; });
  if (about.heap.sight >= Heap::Sight::kAll || saw_any) {
    add({.name = "allocs"}, [](Record one) { return one.allocations.blocks; });
    add({.name = "bytes", .unit = Unit::kBytes}, [](Record one) { return one.allocations.bytes; });
    if ((about.prof & kProfGc) != 0) {
      add(Metric::live(),
          [](Record one) { return one.allocations.bytes - one.allocations.freed_bytes; });
      add(Metric::live_blocks(),
          [](Record one) { return one.allocations.blocks - one.allocations.freed_blocks; });
    }
  }
  for (size_t index = 0; index < process.counters.size(); ++index) {
    const reader::RawCounter& counter = process.counters[index];
    const bool ever_counted = std::ranges::any_of(
        process.node_values, [&](const auto& one) { return one.counters[index] != 0; });
    if (counter.name.empty() || (counter.error != 0 && !ever_counted)) continue;
    add(metric_for(counter), [&](Record one) {
      return falls(counter.type) ? -one.counters[index] : one.counters[index];
    });
  }
  if ((about.prof & kSample) != 0 && process.sampler) {
    const size_t index = index_in(metrics, {.name = "samples"});
    for (size_t node = 0; node < values.size(); ++node)
      values[node].extras.add(index, static_cast<int64_t>(process.nodes[node].samples));
  }
}

}  // namespace callcap::analysis
