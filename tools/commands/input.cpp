#include "tools/commands/input.h"

#include "recording/store/find.h"
#include "tools/commands/choices.h"
#include "tools/compare/alignment.h"
#include "tools/compare/refactorings.h"
#include "tools/model/inlined.h"

namespace callcap::commands {

Selection select(const std::string& directory, const Filters& filters) {
  Selection selection(filters.threads, filters.processes);
  selection.details = {.library_rows = filters.library_rows, .lines = filters.lines || filters.frames.inlined};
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
  return profile;
}

Profile load_filtered(const std::string& directory, const Filters& filters, Grouping grouping,
                      bool with_trace) {
  Profile profile = load_unfiltered(directory, filters, grouping, with_trace);
  FrameFilter(filters.frames, profile).apply(profile);
  return profile;
}

std::pair<Profile, Profile> load_pair(const std::string& old_directory,
                                      const std::string& new_directory, Filters filters, bool literal, Patterns named) {
  filters.lines = true;
  std::pair<Profile, Profile> pair{
      load_unfiltered(old_directory, filters, Grouping::kByThreadName),
      load_unfiltered(new_directory, filters, Grouping::kByThreadName)};
  compare::share_functions(pair.first, pair.second);
  for (const Patterns* more : {&filters.frames.focus, &filters.frames.hide, &filters.frames.only, &filters.frames.collapse})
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
