#include "tools/commands/input.h"

#include "common/recording/store/find.h"
#include "tools/commands/choices.h"
#include "tools/compare/alignment.h"
#include "tools/compare/refactorings.h"
#include "tools/model/inlined.h"
#include "tools/model/openmp.h"

namespace callcap::commands {

Selection select(const std::string& directory, const Filters& filters) {
  Selection selection(filters.threads, filters.processes);
  selection.details = {.library_rows = filters.library_rows,
                       .lines = filters.lines || filters.frames.inlined,
                       .timeline = filters.timeline};
  if (filters.between.empty()) return selection;
  const std::filesystem::path path = recording::find_recording(directory);
  selection.ranges = find_ranges(
      filters.between, load_profile(path, Grouping::kAllInOne, {{}, filters.processes}), path);
  return selection;
}

Profile load_unfiltered(const std::string& directory, const Filters& filters, Grouping grouping,
                        bool with_trace) {
  Selection selection = select(directory, filters);
  selection.wants_trace = with_trace;
  Profile profile =
      load_profile(recording::find_recording(directory), grouping, std::move(selection));
  if (!filters.between.empty())
    profile.filters.push_back("--between " + shell_quoted(filters.between));
  if (filters.frames.inlined) show_inlined_calls(profile);
  if (filters.joins_openmp || !filters.frames.focus.empty())
    put_openmp_work_under_its_region(profile);
  return profile;
}

Profile load_filtered(const std::string& directory, const Filters& filters, Grouping grouping,
                      bool with_trace) {
  Profile profile = load_unfiltered(directory, filters, grouping, with_trace);
  FrameFilter(filters.frames, profile).apply(profile);
  return profile;
}

std::pair<Profile, Profile> load_pair(const Words& old_runs, const Words& new_runs, Filters filters,
                                      bool literal, Patterns named) {
  filters.lines = true;
  const auto load_side = [&](const Words& runs) {
    Profile side = load_unfiltered(runs.front(), filters, Grouping::kByThreadName);
    for (const std::string& run : std::span(runs).subspan(1))
      compare::add_run(load_unfiltered(run, filters, Grouping::kByThreadName), side);
    return side;
  };
  std::pair<Profile, Profile> pair{load_side(old_runs), load_side(new_runs)};
  compare::share_functions(pair.first, pair.second);
  for (const Patterns* more : {&filters.frames.focus, &filters.frames.hide, &filters.frames.only,
                               &filters.frames.collapse})
    named.insert(named.end(), more->begin(), more->end());
  if (!literal) compare::undo_refactorings(named, pair.first, pair.second);
  for (Profile* profile : {&pair.first, &pair.second})
    FrameFilter(filters.frames, *profile).apply(*profile);
  return pair;
}

views::Options view_options(const TextOptions& text, const Filters& filters) {
  struct NameStyle {
    const char* name;
    bool full;
  };
  constexpr NameStyle kNameStyles[] = {{"short", false}, {"full", true}};
  views::Options options;
  options.pruning = filters.pruning;
  options.full_names = choose(kNameStyles, "--names", text.names).full;
  return options;
}

}  // namespace callcap::commands
