#pragma once

#include <cstdint>
#include <string_view>

#include "tools/model/profile.h"
#include "tools/queries/tree.h"

namespace callcap {

// One of the numbers that a path or a function has: what --sort and a --fail-on rule name.
struct SortKey {
  enum class Scope : uint8_t { kTotal, kSelf, kLongest, kPercentile };

  Metric metric;
  Scope scope = Scope::kTotal;
  unsigned percent = 0;

  bool operator==(const SortKey&) const = default;

  // "total" and "self" are times where there are any, and else work or calls. Another metric's name
  // means its value in `default_scope`. Throws Failure.
  static SortKey named(std::string_view name, const Facts& facts, Scope default_scope);

  [[nodiscard]] int64_t of(const Values& values, const Cost& subtree) const {
    if (scope == Scope::kPercentile)
      return values.has_percentiles() ? static_cast<int64_t>(values.durations->percentile(percent))
                                      : 0;
    if (scope == Scope::kLongest) return static_cast<int64_t>(values.longest_ns);
    return scope == Scope::kSelf ? metric.of(values) : metric.of(subtree);
  }
  // A counter that moves both ways is ranked by how far it moved.
  [[nodiscard]] double magnitude(const Values& values, const Cost& subtree) const {
    const auto value = static_cast<double>(of(values, subtree));
    return value < 0 ? -value : value;
  }
  [[nodiscard]] double magnitude(const FunctionTotal& total) const {
    return magnitude(total.values, total.subtree);
  }
};

// Largest first.
std::vector<const FunctionTotal*> ranked_functions(const Tree& tree, const SortKey& key);

}  // namespace callcap
