#pragma once

#include <string>

#include "common/support/units.h"
#include "tools/model/values.h"

namespace callcap {

// Something that is measured per path and adds up over paths. metric.cpp has a line for each.
struct Metric {
  // Which column of a Cost it is. From 0 on, that is an index into its extras.
  enum Id : int {
    kTime = -4,
    kCalls,
    kCpu,
    kWait,
    kWork,
    kAllocs,
    kBytes,
    kLive,
    kLiveBlocks,
    kSamples,
    kMergedCalls,  // In a comparison: those of a function that counts with its caller.
    // A gate checks work by these. Code is priced if it has no counters, or calls what has no
    // price.
    kPricedWork,
    kPricedNs,  // These times are the weights of samples of a running thread.
    kCountedNs,
    kUnknownCalls,  // Of code that has no counters and no price.
    kUnknownNs,     // Part of kPricedNs.
    kFirstCounter,
  };

  Id id = kTime;
  std::string name;
  Unit unit = Unit::kCount;
  bool has_shares = true;  // Not if it moves both ways.
  bool is_column = true;

  Metric() = default;
  explicit Metric(Id built_in);

  bool operator==(const Metric& other) const { return id == other.id; }

  static int64_t column(int id, const Cost& cost) {
    constexpr uint64_t Cost::* kFields[] = {&Cost::ns, &Cost::calls, &Cost::cpu_ns, &Cost::wait_ns};
    return id < 0 ? static_cast<int64_t>(cost.*kFields[id - kTime]) : cost.extras[id];
  }
  [[nodiscard]] int64_t of(const Cost& cost) const { return column(id, cost); }

  // A counter that moves both ways is ranked by how far it moved.
  [[nodiscard]] double size_of(const Cost& cost) const {
    return __builtin_fabs(static_cast<double>(of(cost)));
  }

  [[nodiscard]] bool is_counter() const { return id >= kFirstCounter; }
  [[nodiscard]] bool is_sampled() const { return id == kTime || id == kCpu || id == kWait; }

  // Whether a value may well be off by over a fifth.
  [[nodiscard]] bool is_self_unsure(const Values& values) const;
  [[nodiscard]] bool is_total_unsure(const Values& values, const Cost& total) const;
};

// For a variance over the square of its estimate. A fifth is then under two standard deviations.
inline bool may_be_far_off(double relative_variance) { return relative_variance > 1.0 / 100; }

// What to do about a recording that lacks it.
const char* how_to_record(Metric::Id id);

std::optional<Metric> built_in_metric(std::string_view name);

}  // namespace callcap
