// The first estimate of each node's part in its group's time. It weighs what the cursor's samples,
// the timed calls and the counts say, each by its error.
#pragma once

#include <span>

#include "tools/analysis/clock_times.h"

namespace callcap::analysis {

struct Guess {
  double ns = 0;
  double dispersion = 0;  // Its variance over its size.
};

// By node, as is `work`. That is empty or 0 where it was not counted.
std::vector<Guess> guess_times(const RawProcess& process, double ns_per_tick,
                               const ClockTimes& clock, std::span<const double> work);

// The mean time that one of the cursor's samples stands for.
double interval_of_samples(const RawProcess& process);

}  // namespace callcap::analysis
