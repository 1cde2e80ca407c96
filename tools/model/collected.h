// What the optional parts of a recording hold: measures and allocations.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/recording/terms/collected.h"
#include "common/recording/terms/statistics.h"
#include "common/support/units.h"
#include "tools/model/call_tree.h"

namespace callcap {

// A named value from measure.h, api_stats.hpp or perflog.h.
struct Measure {
  std::string name;
  std::string unit;  // As the program gave it: "ns", "KBytes/sec", or none.
  std::string description;
  MeasureSource source = MeasureSource::kIncident;
  bool higher_is_better = false;
  Statistics statistics{};

  // The kind of its unit, and how many nanoseconds or bytes that is.
  [[nodiscard]] std::pair<Unit, double> scale() const;
  [[nodiscard]] std::string shown(double value) const;
  [[nodiscard]] const char* source_name() const;
};

struct LoggedValue {
  int64_t time_ns = 0;
  uint32_t thread = 0;  // An index.
  uint32_t tid = 0;
  std::optional<uint32_t> measure;  // An index; none for a reset of all.
  LogType type = LogType::kStart;
  std::optional<double> value;
  std::string exact_value;

  [[nodiscard]] const char* type_name() const;
};

struct HeapDump {
  std::string label;
  CallTree tree;  // With the metrics live and live_blocks.
};

struct HeapSummary {
  Allocations all{};
  uint64_t peak_bytes = 0;  // The largest of any process.
  uint64_t allocator_ns = 0;
};

struct Collected {
  std::vector<Measure> measures;
  std::vector<LoggedValue> log;  // In the order of time.
  uint64_t lost_trace_events = 0;
  bool has_signatures = false;
  std::map<std::string, Allocations> types;
  std::vector<HeapDump> heap_dumps;
  HeapSummary heap;
  // Whether each has matched, by option and pattern.
  std::map<std::pair<std::string, std::string>, bool> patterns;

  [[nodiscard]] bool has_run_time_patterns() const;

  // `threads` gives each of the other's threads its index here, or none to leave it out.
  void add(Collected other, const std::vector<std::optional<uint32_t>>& threads);
};

inline bool is_compile_option(std::string_view option) { return option.starts_with("--callcap-"); }

void add_allocations(const Allocations& more, Allocations& into);

}  // namespace callcap
