#include "reader/extra_values.h"

#include <algorithm>

#include "reader/records.h"

namespace callcap::reader {
namespace {

Metric metric_for(const format::Counter& counter) {
  std::string name = text_in(counter.name);
  constexpr std::string_view kOurs[] = {"time",    "calls",       "total",  "self",
                                        "longest", "wait",        "allocs", "bytes",
                                        "live",    "live_blocks", "samples"};
  if (std::ranges::count(kOurs, name) != 0) name += " (counter)";
  return {.name = name,
          .unit = name == "task-clock" ? Unit::kTime : Unit::kCount,
          .is_counter = true,
          .has_shares = counter.type != format::Counter::Type::kMovesBothWays};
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
    for (const auto& [node, record] : process.node_values)
      values[node].extras.add(index, static_cast<int64_t>(value_of(record)));
  };
  using Record = const format::NodeValues&;
  const format::Process& header = process.header;
  const bool saw_any = std::ranges::any_of(
      process.node_values, [](const auto& one) { return one.second.allocations.blocks != 0; });
  if (header.heap.sight == format::Heap::Sight::kAll || saw_any) {
    add({.name = "allocs"}, [](Record one) { return one.allocations.blocks; });
    add({.name = "bytes", .unit = Unit::kBytes}, [](Record one) { return one.allocations.bytes; });
    if ((header.prof & format::kProfGc) != 0) {
      add(Metric::live(),
          [](Record one) { return one.allocations.bytes - one.allocations.freed_bytes; });
      add(Metric::live_blocks(),
          [](Record one) { return one.allocations.blocks - one.allocations.freed_blocks; });
    }
  }
  for (size_t index = 0; index < format::kMaxCounters; ++index) {
    const format::Counter& counter = header.counters[index];
    const bool ever_counted = std::ranges::any_of(
        process.node_values, [&](const auto& one) { return one.second.counters[index] != 0; });
    if (counter.name[0] == '\0' || (counter.error != 0 && !ever_counted)) continue;
    const bool falls = counter.type == format::Counter::Type::kFallsByOne ||
                       counter.type == format::Counter::Type::kFalls;
    add(metric_for(counter),
        [&](Record one) { return falls ? -one.counters[index] : one.counters[index]; });
  }
  if ((header.prof & format::kSample) != 0 && process.sampler) {
    const size_t index = index_in(metrics, {.name = "samples"});
    for (size_t node = 0; node < values.size(); ++node)
      values[node].extras.add(index, static_cast<int64_t>(process.nodes[node].samples));
  }
}

}  // namespace callcap::reader
