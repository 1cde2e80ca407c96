#include "tools/analysis/extra_values.h"

#include <algorithm>

#include "common/support/strings.h"

namespace callcap::analysis {
namespace {

Metric metric_for(const reader::RawCounter& counter) {
  Metric metric;
  metric.id = Metric::kFirstCounter;
  metric.name = counter.name;
  if (built_in_metric(counter.name) ||
      is_one_of(counter.name,
                {"total", "self", "longest", "self_work", "self_cpu", "p50", "p90", "p99"}))
    metric.name += " (counter)";
  metric.unit = counter.name == "task-clock" ? Unit::kTime : Unit::kCount;
  metric.has_shares = counter.type != CounterType::kMovesBothWays;
  return metric;
}

}  // namespace

void add_extra_values(const RawProcess& process, Vocabulary& names, std::vector<Values>& values) {
  const auto add = [&](Metric metric, auto value_of) {
    const size_t index = names.add(std::move(metric));
    for (const reader::RawNodeValues& record : process.node_values)
      values[record.node].extras.add(index, static_cast<int64_t>(value_of(record)));
  };
  using Record = const reader::RawNodeValues&;
  const Process& about = process.about;
  const bool saw_any = std::ranges::any_of(
      process.node_values, [](const auto& one) { return one.allocations.blocks != 0; });
  if (about.heap.sight >= Heap::Sight::kAll || saw_any) {
    add(Metric(Metric::kAllocs), [](Record one) { return one.allocations.blocks; });
    add(Metric(Metric::kBytes), [](Record one) { return one.allocations.bytes; });
    if ((about.prof & kProfGc) != 0) {
      add(Metric(Metric::kLive),
          [](Record one) { return one.allocations.bytes - one.allocations.freed_bytes; });
      add(Metric(Metric::kLiveBlocks),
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
    const size_t index = names.add(Metric(Metric::kSamples));
    for (size_t node = 0; node < values.size(); ++node)
      values[node].extras.add(index, static_cast<int64_t>(process.nodes[node].samples));
  }
}

}  // namespace callcap::analysis
