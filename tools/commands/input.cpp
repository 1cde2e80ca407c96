#include "tools/commands/input.h"

#include "common/recording/store/find.h"
#include "tools/commands/choices.h"
#include "tools/compare/alignment.h"
#include "tools/compare/cases.h"
#include "tools/compare/refactorings.h"

namespace callcap::commands {

std::pair<Query, Query> load_pair(const Words& old_runs, const Words& new_runs,
                                  const Filters& filters, bool literal, Patterns named) {
  const auto load_side = [&](const Words& runs) {
    Profile side = load_for_comparison(recording::find_recording(runs.front()), filters);
    for (const std::string& run : std::span(runs).subspan(1))
      compare::add_run(load_for_comparison(recording::find_recording(run), filters), side);
    return side;
  };
  Profile before = load_side(old_runs);
  Profile after = load_side(new_runs);
  compare::share_vocabulary(before, after);
  compare::align_cases(before, after);
  for (const Patterns* more : {&filters.frames.focus, &filters.frames.hide, &filters.frames.only,
                               &filters.frames.collapse})
    named.insert(named.end(), more->begin(), more->end());
  if (!literal) compare::undo_refactorings(named, before, after);
  for (Profile* side : {&before, &after}) FrameFilter(filters.frames, *side).apply(*side);
  return {Query(std::move(before)), Query(std::move(after))};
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
