#include "tools/compare/measures.h"

namespace callcap::compare {

const char* MeasureChange::verdict() const {
  if (!before || !after) return before ? "gone" : "new";
  if (*before == *after) return "same";
  return (*after > *before) == measure->higher_is_better ? "better" : "worse";
}

std::vector<MeasureChange> compare_measures(const Comparison& comparison) {
  std::vector<MeasureChange> changes;
  std::map<std::pair<std::string, std::string>, size_t> places;
  const auto add = [&](const Side& side, std::optional<double> MeasureChange::* mean) {
    for (const Measure& measure : side.query.collected.measures) {
      if (measure.statistics.samples == 0) continue;
      const auto [place, is_new] = places.try_emplace({measure.name, measure.unit}, changes.size());
      if (is_new) changes.push_back({&measure, {}, {}});
      changes[place->second].*mean = mean_of(measure.statistics);
    }
  };
  add(comparison.after, &MeasureChange::after);
  add(comparison.before, &MeasureChange::before);
  return changes;
}

}  // namespace callcap::compare
