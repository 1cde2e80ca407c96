#include "tools/model/collected.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace callcap {

std::pair<Unit, double> Measure::scale() const {
  static const std::map<std::string, std::pair<Unit, double>> kScales{
      {"ns", {Unit::kTime, 1}},
      {"ms", {Unit::kTime, 1e6}},
      {"sec", {Unit::kTime, 1e9}},
      {"Bytes", {Unit::kBytes, 1}},
      {"KBytes", {Unit::kBytes, 1024}}};
  const auto found = kScales.find(unit);
  return found != kScales.end() ? found->second : std::pair(Unit::kCount, 1.0);
}

std::string Measure::shown(double value) const {
  if (!std::isfinite(value)) return fmt::to_string(value);
  const auto [kind, factor] = scale();
  return format_amount(value * factor, kind) +
         (kind == Unit::kCount && !unit.empty() ? " " + unit : "");
}

const char* Measure::source_name() const {
  constexpr const char* kNames[] = {"measure", "api_stats", "perflog", "other"};
  return kNames[std::min<size_t>(static_cast<size_t>(source), 3)];
}

const char* LoggedValue::type_name() const {
  constexpr const char* kNames[] = {"start", "stop", "note", "integer", "reset", "value"};
  return kNames[std::min<size_t>(static_cast<size_t>(type), 5)];
}

void add_allocations(const Allocations& more, Allocations& into) {
  into.blocks += more.blocks;
  into.bytes += more.bytes;
  into.freed_blocks += more.freed_blocks;
  into.freed_bytes += more.freed_bytes;
}

bool Collected::has_run_time_patterns() const {
  return std::ranges::any_of(patterns,
                             [](const auto& one) { return !is_compile_option(one.first.first); });
}

void Collected::add(Collected other, const std::vector<std::optional<uint32_t>>& threads) {
  std::map<std::pair<std::string, std::string>, uint32_t> known;
  for (uint32_t index = 0; index < measures.size() && !other.measures.empty(); ++index) {
    known[{measures[index].name, measures[index].unit}] = index;
  }
  std::vector<uint32_t> indexes;
  for (Measure& measure : other.measures) {
    const auto [entry, is_new] = known.try_emplace({measure.name, measure.unit}, measures.size());
    indexes.push_back(entry->second);
    is_new ? measures.push_back(std::move(measure))
           : merge(measure.statistics, measures[entry->second].statistics);
  }
  for (LoggedValue& entry : other.log) {
    if (!threads[entry.thread]) continue;
    entry.thread = *threads[entry.thread];
    if (entry.measure) entry.measure = indexes[*entry.measure];
    log.push_back(std::move(entry));
  }
  lost_trace_events += other.lost_trace_events;
  has_signatures |= other.has_signatures;
  for (const auto& [name, allocations] : other.types) add_allocations(allocations, types[name]);
  std::ranges::move(other.heap_dumps, std::back_inserter(heap_dumps));
  add_allocations(other.heap.all, heap.all);
  heap.peak_bytes = std::max(heap.peak_bytes, other.heap.peak_bytes);
  heap.allocator_ns += other.heap.allocator_ns;
  for (const auto& [pattern, matched] : other.patterns) patterns[pattern] |= matched;
}

}  // namespace callcap
