// Several runs of one build, which show how much a number varies by chance.
#pragma once

#include <vector>

#include "tools/model/profile.h"

namespace callcap::compare {

// Adds the trees and the measures of one more run. `joined` starts as the first run.
void add_run(Profile run, Profile& joined);

// One number over the runs of one side.
struct Series {
  std::vector<double> values;

  [[nodiscard]] double mean() const;
  // The standard deviation; 0 for one run.
  [[nodiscard]] double spread() const;
};

// Whether chance would give such a difference more than once in twenty, in any of so many
// comparisons, by Student's t-test. False if neither side has several runs, since nothing is then
// known of chance.
bool is_noise(Series before, Series after, size_t comparisons = 1);

}  // namespace callcap::compare
