#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/support/units.h"
#include "tools/model/call_tree.h"

namespace callcap {

// Something that is measured per path and adds up over paths.
struct Metric {
  enum class Source : uint8_t { kTime, kCalls, kExtra, kCpu };

  std::string name;
  Unit unit = Unit::kCount;
  Source source = Source::kExtra;
  size_t extra = 0;  // Its index in Values::extras.
  bool is_counter = false;
  bool has_shares = true;  // Not if it moves both ways.
  bool is_column = true;

  static Metric time() { return {.name = "time", .unit = Unit::kTime, .source = Source::kTime}; }
  static Metric calls() { return {.name = "calls", .source = Source::kCalls}; }

  static Metric work() { return {.name = "work"}; }
  static Metric wait() { return {.name = "wait", .unit = Unit::kTime}; }
  static Metric live() { return {.name = "live", .unit = Unit::kBytes}; }
  static Metric live_blocks() { return {.name = "live_blocks", .is_column = false}; }

  static Metric cpu() { return {.name = "cpu", .unit = Unit::kTime, .source = Source::kCpu}; }

  [[nodiscard]] int64_t self(const Values& values) const {
    if (source == Source::kExtra) return values.extras[extra];
    if (source == Source::kCpu) return static_cast<int64_t>(values.cpu_ns);
    return static_cast<int64_t>(source == Source::kTime ? values.self_ns : values.calls);
  }
  [[nodiscard]] int64_t total(const Subtree& subtree) const {
    if (source == Source::kExtra) return subtree.extras[extra];
    if (source == Source::kCpu) return static_cast<int64_t>(subtree.cpu_ns);
    return static_cast<int64_t>(source == Source::kTime ? subtree.total_ns : subtree.calls);
  }

  // Whether a value's likely error, one standard deviation, is over a fifth of it.
  [[nodiscard]] bool is_self_unsure(const Values& values) const {
    return is_unsure(self(values), values.self_ns, values.doubt);
  }
  // The samples of a timed path's callees only divide a total that was measured.
  [[nodiscard]] bool is_total_unsure(const Values& values, const Subtree& subtree) const {
    const uint64_t size = subtree.total_ns != 0 ? subtree.total_ns : subtree.calls;
    if (subtree.doubt.folded > static_cast<float>(size) / 10 &&
        !(subtree.has_folded_time && is_sampled()))
      return true;
    return is_unsure(total(subtree), subtree.total_ns,
                     {values.total_sampled ? subtree.doubt.time : 0, subtree.doubt.state});
  }

 private:
  [[nodiscard]] bool is_sampled() const { return unit == Unit::kTime && !is_counter; }
  [[nodiscard]] bool is_unsure(int64_t amount, uint64_t time_ns, Doubt doubt) const {
    if (!is_sampled() || amount == 0 || time_ns == 0) return false;
    const auto square = [](auto number) {
      return static_cast<double>(number) * static_cast<double>(number);
    };
    return doubt.time / square(time_ns) +
               (source == Source::kTime ? 0 : doubt.state / square(amount)) >
           1.0 / 25;
  }
};

// What to do about a recording that lacks the metric of this name. Null if there is no such metric.
inline const char* how_to_record(std::string_view metric) {
  if (metric == "time" || metric == "total" || metric == "self") {
    return "it was made in mode counts, so use calls, or record in mode adaptive";
  }
  if (metric == "longest") return "record in mode adaptive or exact";
  if (metric == "calls") return "a range of times has no counts, so cut between two marks";
  if (metric == "wait" || metric == "cpu") return "record with `callcap record`, in mode adaptive";
  if (metric == "allocs" || metric == "bytes") return "record with --prof permethodalloc";
  if (metric == "live") return "record with --prof heapdump";
  if (metric == "work") return "build with --callcap-lines, and record again";
  if (metric == "samples") return "record with --prof sample";
  return nullptr;
}

}  // namespace callcap
