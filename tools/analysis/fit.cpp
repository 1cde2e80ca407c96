#include "tools/analysis/fit.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace callcap::analysis {

uint32_t Fit::add_sum(size_t family, double target, double variance) {
  sums_[family].push_back({std::max(target, 0.0), variance});
  return static_cast<uint32_t>(sums_[family].size() - 1);
}

void Fit::add_value(double guess, double dispersion, Sums sums) {
  for (size_t family = 0; family < kFamilies; ++family) {
    const Sum& sum = sums_[family][sums[family]];
    if (sums[family] != kNone && sum.target == 0 && sum.variance == 0) guess = 0;
  }
  values_.push_back(
      {std::max(guess, 0.0), static_cast<float>(std::clamp(dispersion, 1.0, 1e18)), sums});
}

// A step of least squares, in which no value may more than double or halve.
double Fit::weigh(size_t family) {
  std::vector<Sum>& sums = sums_[family];
  if (sums.size() == 1) return 0;
  for (Sum& sum : sums) sum.total = sum.step = 0;
  for (const Value& value : values_) {
    sums[value.sums[family]].total += value.size;
    sums[value.sums[family]].step += value.size * value.dispersion;
  }
  double error = 0;
  sums.front().step = 0;
  for (Sum& sum : std::span(sums).subspan(1)) {
    const double missing = sum.target - sum.variance * sum.pull - sum.total;
    sum.step = sum.step > 0 ? missing / (sum.step + sum.variance) : 0;
    sum.pull += sum.step;
    error += sum.step != 0 ? std::abs(missing) : 0;
  }
  for (Value& value : values_) {
    const double change = std::clamp(value.dispersion * sums[value.sums[family]].step, -0.5, 1.0);
    value.size *= 1 + change;
  }
  return error;
}

// Only the binding sums, and all values alike.
double Fit::rescale(size_t family) {
  std::vector<Sum>& sums = sums_[family];
  if (std::ranges::count(sums, 0, &Sum::variance) == 1) return 0;
  for (Sum& sum : sums) sum.total = 0;
  for (const Value& value : values_) sums[value.sums[family]].total += value.size;
  double error = 0;
  for (Sum& sum : sums) {
    const bool binds = &sum != sums.data() && sum.variance == 0 && sum.total > 0;
    sum.step = binds ? sum.target / sum.total : 1;
    error += binds ? std::abs(sum.target - sum.total) : 0;
  }
  for (Value& value : values_) value.size *= sums[value.sums[family]].step;
  return error;
}

void Fit::solve() {
  constexpr int kMostRounds = 24;
  double tolerance = 0;
  for (const Sum& sum : sums_.back()) tolerance += sum.target / 1000;
  for (const auto step : {&Fit::weigh, &Fit::rescale}) {
    double error = INFINITY;
    for (int round = 0; round < kMostRounds && error > tolerance; ++round) {
      error = 0;
      for (size_t family = 0; family < kFamilies; ++family) error += (this->*step)(family);
    }
  }
}

}  // namespace callcap::analysis
