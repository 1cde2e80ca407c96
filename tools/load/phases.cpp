#include "tools/load/phases.h"

#include <algorithm>

namespace callcap {

std::map<size_t, Phase> read_phases(const std::filesystem::path& directory, const Facts& facts,
                                    const Selection& selection,
                                    const std::function<void(ProcessProfile&)>& filter) {
  std::vector<size_t> marks;
  std::vector<std::optional<Ranges>> ranges;
  for (size_t index = 0;
       facts.has_counts && index < facts.marks.size() && marks.size() < kMaxPhases; ++index) {
    const uint64_t part = facts.marks[index].recording_id;
    const auto later = std::span(facts.marks).subspan(index + 1);
    const auto next = std::ranges::find(later, part, &Mark::recording_id);
    const auto from = moment_of(facts.marks[index], facts, directory);
    const auto to = next != later.end() ? moment_of(*next, facts, directory)
                    : selection.ranges  ? selection.ranges->at(part).to
                                        : Moment::end();
    if (!from || !to) continue;
    marks.push_back(index);
    ranges.emplace_back(Ranges{{part, {*from, *to}}});
  }
  if (marks.empty()) return {};

  // Only functions' own costs are shown, and those need no tree.
  std::vector<std::vector<Cost>> costs(marks.size(), std::vector<Cost>(facts.functions.size()));
  read_again(directory, facts, selection, ranges, [&](size_t range, ProcessProfile& process) {
    filter(process);
    for (const CallTree& tree : process.trees) {
      for (const PathIndex path : tree.indexes()) {
        const bool is_known = tree[path].function < facts.functions.size();
        costs[range][is_known ? tree[path].function : FunctionTable::kHidden] += tree[path].values;
      }
    }
  });
  const Metric metric = facts.metrics().front();
  std::map<size_t, Phase> phases;
  for (size_t range = 0; range < marks.size(); ++range) {
    Phase& phase = phases[marks[range]];
    for (const Cost& cost : costs[range]) phase.whole += cost;
    const auto most =
        std::ranges::max_element(costs[range], {}, [&](const Cost& one) { return metric.of(one); });
    phase.busiest = static_cast<FunctionIndex>(most - costs[range].begin());
    phase.its_cost = *most;
  }
  return phases;
}

}  // namespace callcap
