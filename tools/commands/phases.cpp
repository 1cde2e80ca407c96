#include "tools/commands/phases.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/model/function_totals.h"

namespace callcap::commands {

std::map<size_t, views::PhaseSummary> summarize_phases(const std::string& directory,
                                                       const Filters& filters,
                                                       const Profile& profile) {
  std::map<size_t, views::PhaseSummary> phases;
  if (profile.marks.empty() || !profile.has_counts) return phases;
  Selection whole = select(directory, filters);
  whole.details.timeline = whole.details.lines = false;
  for (size_t index = 0; index < profile.marks.size() && phases.size() < kMaxPhases; ++index) {
    const uint64_t part = profile.marks[index].recording_id;
    const auto from = moment_of(profile.marks[index], profile, directory);
    if (!from) continue;
    const auto next =
        std::ranges::find(std::span(profile.marks).subspan(index + 1), part, &Mark::recording_id);
    const auto to = std::to_address(next) != std::to_address(profile.marks.end())
                        ? moment_of(*next, profile, directory)
                    : whole.ranges ? whole.ranges->at(part).to
                                   : Moment::end();
    if (!to) continue;
    Selection selection = whole;
    selection.ranges = {{part, {*from, *to}}};
    Profile phase = load_profile(directory, Grouping::kAllInOne, selection);
    FrameFilter(filters.frames, phase).apply(phase);
    const Metric metric = phase.metrics().front();
    const Subtree all = sum_subtrees(phase.summed_tree()).front();
    const FunctionTotal top =
        std::ranges::max(total_by_function(phase), {},
                         [&](const FunctionTotal& one) { return metric.self(one.values); });
    phases[index].calls = all.calls;
    if (metric.self(top.values) <= 0) continue;
    phases[index].busiest = fmt::format("{} {:.0f}%", phase.names[top.function].brief,
                                        100 * static_cast<double>(metric.self(top.values)) /
                                            static_cast<double>(metric.total(all)));
  }
  return phases;
}

}  // namespace callcap::commands
