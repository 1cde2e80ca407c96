// Work counts code without hooks by a price, or not at all. Before a rule on work passes, samples
// must bear that out.
#pragma once

#include <array>

#include "tools/compare/alignment.h"
#include "tools/compare/rule.h"

namespace callcap::compare {

class UnseenWork {
 public:
  explicit UnseenWork(const Comparison& comparison);

  // `sides` is the old and the new cost of what the rule has passed, over so many `runs`. Throws
  // Failure if it might have fired on what work lacks.
  void check(const Rule& rule, const std::array<Cost, 2>& sides, double runs,
             const std::string& subject) const;

 private:
  // Of the time in priced code, as work: how much more it has grown than its price, at the least.
  [[nodiscard]] double least_growth(const std::array<Cost, 2>& sides) const;
  // The same for the time in unknown code, at the most.
  [[nodiscard]] double most_growth(const std::array<Cost, 2>& sides) const;
  [[nodiscard]] std::string place_of_growth(Metric::Id by) const;

  const Comparison& comparison_;
  std::array<double, 2> work_per_ns_{};  // Of the code that is counted.
  double unsampled_ns_ = 0;              // All of the old run, if it has no samples.
  double interval_ns_ = 0;
};

// Throws Failure if work lacks whole functions, or does not mean the same on both sides.
void require_comparable_work(const Query& before, const Query& after);

}  // namespace callcap::compare
