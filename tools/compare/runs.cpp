#include "tools/compare/runs.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "common/support/failure.h"

namespace callcap::compare {
namespace {

double sum_of_squares(const Series& series) {
  const double mean = series.mean();
  double sum = 0;
  for (const double value : series.values) sum += (value - mean) * (value - mean);
  return sum;
}

// Of Student's distribution, on both sides. For whole degrees of freedom it is a finite series.
double chance_beyond(double t, unsigned freedom) {
  const double angle = std::atan(t / std::sqrt(freedom));
  const bool is_odd = freedom % 2 != 0;
  double sum = 0;
  double term = is_odd ? std::cos(angle) : 1;
  for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
    sum += term;
    term *= std::pow(std::cos(angle), 2) * (power + 1) / (power + 2);
  }
  return 1 -
         (is_odd ? 2 / std::numbers::pi * (angle + std::sin(angle) * sum) : std::sin(angle) * sum);
}

}  // namespace

void add_run(Profile run, Profile& joined) {
  const auto names_of = [](const Profile& profile) {
    std::vector<std::string> names;
    std::ranges::transform(profile.metrics(), std::back_inserter(names), &Metric::name);
    return names;
  };
  if (names_of(run) != names_of(joined))
    throw Failure(
        "the runs of one side have different metrics; record them all with the same options");
  if (joined.runs.empty()) joined.runs = {joined};
  std::vector<FunctionIndex> numbers(run.functions.size());
  for (FunctionIndex function = 0; function < numbers.size(); ++function)
    numbers[function] = joined.functions.intern(run.functions[function]);
  for (Profile::Group& group : run.groups) {
    // Lines are shown from the first run alone.
    for (PathIndex path = 1; path < group.tree.size(); ++path) group.tree.values(path).lines = {};
    Profile::Group& added = joined.groups.emplace_back();
    added.label = group.label;
    added.run = joined.runs.size();
    added.tree.add(group.tree, numbers);
  }
  Collected measures;
  measures.measures = run.collected.measures;
  joined.collected.add(std::move(measures), {});
  for (const Warning& warning : run.warnings) {
    // Those that differ only in their numbers say the same.
    const auto gist = [](Warning one) {
      std::erase_if(one.text, [](char c) { return c >= '0' && c <= '9'; });
      return one.text;
    };
    if (std::ranges::count(joined.warnings, gist(warning), gist) == 0)
      joined.warnings.push_back(warning);
  }
  joined.runs.push_back(run);
}

double Series::mean() const {
  return std::accumulate(values.begin(), values.end(), 0.0) /
         static_cast<double>(std::max<size_t>(values.size(), 1));
}

double Series::spread() const {
  return values.size() > 1
             ? std::sqrt(sum_of_squares(*this) / static_cast<double>(values.size() - 1))
             : 0;
}

bool is_noise(Series before, Series after, size_t comparisons) {
  // Chance multiplies a time. In logarithms, one very slow run does not hide that all are slower.
  const auto is_positive = [](double value) { return value > 0; };
  if (std::ranges::all_of(before.values, is_positive) &&
      std::ranges::all_of(after.values, is_positive)) {
    for (Series* side : {&before, &after})
      for (double& value : side->values) value = std::log(value);
  }
  const auto old_runs = static_cast<double>(before.values.size());
  const auto new_runs = static_cast<double>(after.values.size());
  const double freedom = old_runs + new_runs - 2;
  if (freedom < 1 || old_runs == 0 || new_runs == 0) return false;
  const double variance = (sum_of_squares(before) + sum_of_squares(after)) / freedom;
  constexpr double kRoundingError = 1e-24;
  if (variance <= kRoundingError) return false;
  const double t =
      std::abs(after.mean() - before.mean()) / std::sqrt(variance * (1 / old_runs + 1 / new_runs));
  return chance_beyond(t, static_cast<unsigned>(freedom)) * static_cast<double>(comparisons) >=
         0.05;
}

}  // namespace callcap::compare
