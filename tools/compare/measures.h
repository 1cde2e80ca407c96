#pragma once

#include <vector>

#include "tools/compare/alignment.h"

namespace callcap::compare {

// A measure of both recordings, matched by name and unit. Either mean may be missing.
struct MeasureChange {
  const Measure* measure = nullptr;
  std::optional<double> before;
  std::optional<double> after;

  // "better", "worse", "same", "new" or "gone".
  [[nodiscard]] const char* verdict() const;
};

std::vector<MeasureChange> compare_measures(const Comparison& comparison);

}  // namespace callcap::compare
