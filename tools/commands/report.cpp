#include "commands/choices.h"
#include "commands/input.h"
#include "reader/recording.h"
#include "support/output.h"

namespace callcap::commands {
namespace {

using reader::Grouping;

struct View {
  const char* name;
  void (*print)(const views::Context&);
  Grouping grouping = Grouping::kAllInOne;
};

constexpr View kViews[] = {{"tree", views::print_tree, Grouping::kByFirstFunction},
                           {"flat", views::print_flat},
                           {"callers", views::print_callers},
                           {"threads", views::print_threads, Grouping::kEachThread},
                           {"ranks", views::print_ranks},
                           {"marks", views::print_marks}};

// In a second pass, because the filters need the names of the whole recording.
Spread measure_spread(const std::string& directory, const Filters& filters,
                      const FrameFilter& frames, const Profile& profile) {
  Spread spread(SortKey::named(filters.pruning.sort, profile, SortKey::Scope::kTotal),
                profile.functions.size());
  for_each_process_tree(
      directory, profile, {filters.threads, filters.processes},
      [&](const Process& process, const CallTree& tree) {
        const bool has_own_name = process.rank || !process.name.empty();
        spread.add_process(
            has_own_name ? process.label() : fmt::format("{} {}", process.label(), process.pid),
            frames.apply(tree));
      });
  return spread;
}

}  // namespace

Words view_names() { return names_in(kViews); }

int report(const ReportOptions& options) {
  const View& view = choose(kViews, "--view", options.view);
  views::Options shown = view_options(options.text, options.filters);
  const std::string directory = reader::find_recording(options.directory);
  Profile profile = load_unfiltered(directory, options.filters, view.grouping);
  FrameFilter frames(options.filters.frames, profile);
  if (view.print == views::print_callers) shown.focus = frames.take_focus();
  if (view.print == views::print_ranks)
    shown.spread = measure_spread(directory, options.filters, frames, profile);
  frames.apply(profile);
  describe_pruning(options.filters.pruning, profile);

  write_output("", [&](std::ostream& out) {
    views::Page page(out, options.text.table ? views::Layout::kTabSeparated : views::Layout::kText,
                     options.text.width);
    views::print_header(profile, page);
    view.print({profile, shown, page});
  });
  return 0;
}

}  // namespace callcap::commands
