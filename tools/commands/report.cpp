#include <unistd.h>
#include "commands/choices.h"
#include "commands/input.h"
#include "common/settings.h"
#include "model/function_totals.h"
#include "reader/recording.h"
#include "support/output.h"

namespace callcap::commands {
namespace {

using reader::Grouping;

constexpr size_t kWidthForFullNames = 1'000'000;

struct View {
  const char* name;
  void (*print)(const views::Context&);
  Grouping grouping = Grouping::kAllInOne;
  const char* needed_option = nullptr;
};

constexpr View kViews[] = {{"tree", views::print_tree, Grouping::kByFirstFunction},
                           {"flat", views::print_flat},
                           {"callers", views::print_callers},
                           {"threads", views::print_threads, Grouping::kEachThread},
                           {"ranks", views::print_ranks},
                           {"marks", views::print_marks},
                           {"stalls", views::print_stalls},
                           {"measures", views::print_measures},
                           {"trace", views::print_trace, Grouping::kAllInOne, "calltrace"},
                           {"types", views::print_types, Grouping::kAllInOne, "perclassalloc"},
                           {"allocator", views::print_allocator, Grouping::kAllInOne, "gc"},
                           {"heap", views::print_heap, Grouping::kAllInOne, "heapdump"}};

void require_data(const View& view, const Profile& profile) {
  if (view.print == views::print_stalls && !profile.has_metric("wait"))
    throw Failure("stalls are found by the sampler; {}", how_to_record("wait"));
  uint32_t flags = 0;
  if (view.needed_option == nullptr || !parse_prof(view.needed_option, flags)) return;
  if (std::ranges::none_of(profile.processes,
                           [&](const Process& one) { return (one.prof & flags) == flags; })) {
    throw Failure("the view {} needs data that was not collected; record with --prof {}", view.name,
                  view.needed_option);
  }
  if (view.print != views::print_trace && !profile.has_metric("bytes")) {
    throw Failure("this program's allocations could not be seen; `callcap report` says why");
  }
}

// In a second pass, because the filters need the names of the whole recording.
Spread measure_spread(const std::string& directory, const Filters& filters,
                      const FrameFilter& frames, const Profile& profile) {
  Spread spread(SortKey::named(filters.pruning.sort, profile, SortKey::Scope::kTotal),
                profile.functions.size());
  for_each_process_tree(
      directory, profile, select(directory, filters),
      [&](const Process& process, const CallTree& tree) {
        const bool has_own_name = process.rank || !process.name.empty();
        spread.add_process(
            has_own_name ? process.label() : fmt::format("{} {}", process.label(), process.pid),
            frames.apply(tree));
      });
  return spread;
}

std::map<size_t, views::PhaseSummary> summarize_phases(const std::string& directory,
                                                       const Filters& filters,
                                                       const Profile& profile) {
  std::map<size_t, views::PhaseSummary> phases;
  reader::Selection selection = select(directory, filters);
  const reader::Moment end =
      selection.range ? selection.range->to : reader::Moment{.time_ns = INT64_MAX};
  for (size_t index = 0; index < profile.marks.size() && phases.size() < format::kMaxPhases;
       ++index) {
    const auto from = reader::moment_of(profile.marks[index], profile, directory);
    const auto to = index + 1 < profile.marks.size()
                        ? reader::moment_of(profile.marks[index + 1], profile, directory)
                        : end;
    if (!from || !to) continue;
    selection.range = {*from, *to};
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
                                        100.0 * metric.self(top.values) / metric.total(all));
  }
  return phases;
}

}  // namespace

Words view_names() { return names_in(kViews); }

int report(const ReportOptions& options) {
  const View& view = choose(kViews, "--view", options.view);
  views::Options shown = view_options(options.text, options.filters);
  const std::string directory = reader::find_recording(options.directory);
  Profile profile =
      load_unfiltered(directory, options.filters, view.grouping, view.print == views::print_trace);
  require_data(view, profile);
  FrameFilter frames(options.filters.frames, profile);
  if (view.print == views::print_callers) shown.focus = frames.take_focus();
  if (view.print == views::print_ranks)
    shown.spread = measure_spread(directory, options.filters, frames, profile);
  if (view.print == views::print_marks)
    shown.phases = summarize_phases(directory, options.filters, profile);
  frames.apply(profile);
  describe_pruning(options.filters.pruning, profile);

  write_output("", [&](std::ostream& out) {
    views::Page page(out,
                     options.text.table || profile.has_option(format::kTable)
                         ? views::Layout::kTabSeparated
                         : views::Layout::kText,
                     shown.full_names && options.text.width == 0 && isatty(STDOUT_FILENO) == 0
                         ? kWidthForFullNames
                         : options.text.width);
    views::print_header(profile, page);
    view.print({profile, shown, page});
  });
  return 0;
}

}  // namespace callcap::commands
