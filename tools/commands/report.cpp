#include <unistd.h>
#include "recording/shared/settings.h"
#include "recording/store/find.h"
#include "support/output.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"
#include "tools/model/function_totals.h"

namespace callcap::commands {
namespace {

constexpr size_t kWidthForFullNames = 1'000'000;

// What a view is made from. `frames` has not been applied to the profile yet.
struct Source {
  const std::string& directory;
  const Filters& filters;
  FrameFilter& frames;
  const Profile& profile;
};

void require_option(const Profile& profile, const char* option) {
  uint32_t flags = 0;
  parse_prof(option, flags);
  if (std::ranges::none_of(profile.processes,
                           [&](const Process& one) { return (one.prof & flags) == flags; }))
    throw Failure("this view needs data that was not collected; record with --prof {}", option);
  if ((flags & (kProfAlloc | kProfGc)) != 0 && !profile.has_metric("bytes"))
    throw Failure("this program's allocations could not be seen; `callcap report` says why");
}

void require_sampler(const Source& source, views::Options& /*shown*/) {
  if (!source.profile.has_metric("wait"))
    throw Failure("stalls are found by the sampler; {}", how_to_record("wait"));
}

void take_focus(const Source& source, views::Options& shown) {
  shown.focus = source.frames.focused();
  source.frames.forget_focus();
  if (shown.call_sites && !source.profile.has_metric("work"))
    throw Failure("--call-sites needs line counts; {}", how_to_record("work"));
}

void note_focus(const Source& source, views::Options& shown) { shown.focus = source.frames.focused(); }

// In a second pass, because the filters need the names of the whole recording.
void measure_spread(const Source& source, views::Options& shown) {
  const auto& [directory, filters, frames, profile] = source;
  Spread spread(SortKey::named(filters.pruning.sort, profile, SortKey::Scope::kTotal),
                profile.functions.size());
  for_each_process_tree(
      directory, profile, select(directory, filters),
      [&](const Process& process, const CallTree& tree) {
        const bool has_own_name = process.rank || !process.name.empty();
        spread.add_process(
            has_own_name ? process.label() : fmt::format("{} {}", process.label(), process.pid),
            source.frames.apply(tree));
      });
  shown.spread = std::move(spread);
}

void summarize_phases(const Source& source, views::Options& shown) {
  const auto& [directory, filters, frames, profile] = source;
  std::map<size_t, views::PhaseSummary>& phases = shown.phases;
  const Selection whole = select(directory, filters);
  for (size_t index = 0; index < profile.marks.size() && phases.size() < kMaxPhases; ++index) {
    const uint64_t part = profile.marks[index].recording_id;
    const auto from = moment_of(profile.marks[index], profile, directory);
    if (!from) continue;
    const auto next = std::ranges::find(profile.marks.begin() + index + 1, profile.marks.end(),
                                        part, &Mark::recording_id);
    const auto to = next != profile.marks.end() ? moment_of(*next, profile, directory)
                    : whole.ranges              ? whole.ranges->at(part).to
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
                                        100.0 * metric.self(top.values) / metric.total(all));
  }
}

struct View {
  const char* name;
  void (*print)(const views::Context&);
  Grouping grouping = Grouping::kAllInOne;
  void (*prepare)(const Source&, views::Options&) = nullptr;
  const char* needed_option = nullptr;
  bool needs_trace = false;
  bool needs_lines = false;
};

constexpr View kViews[] = {
    {"tree", views::print_tree, Grouping::kByFirstFunction},
    {"flat", views::print_flat},
    {.name = "callers", .print = views::print_callers, .prepare = take_focus},
    {.name = "source", .print = views::print_source, .prepare = note_focus, .needs_lines = true},
    {"threads", views::print_threads, Grouping::kEachThread},
    {.name = "ranks", .print = views::print_ranks, .prepare = measure_spread},
    {.name = "marks", .print = views::print_marks, .prepare = summarize_phases},
    {.name = "stalls", .print = views::print_stalls, .prepare = require_sampler},
    {"measures", views::print_measures},
    {.name = "trace",
     .print = views::print_trace,
     .needed_option = "calltrace",
     .needs_trace = true},
    {.name = "types", .print = views::print_types, .needed_option = "perclassalloc"},
    {.name = "allocator", .print = views::print_allocator, .needed_option = "gc"},
    {.name = "heap", .print = views::print_heap, .needed_option = "heapdump"}};

}  // namespace

Words view_names() { return names_in(kViews); }

int report(const ReportOptions& options) {
  const View& view = choose(kViews, "--view", options.view);
  views::Options shown = view_options(options.text, options.filters);
  const std::string directory = recording::find_recording(options.directory);
  shown.call_sites = options.call_sites;
  shown.sources = SourceFiles(options.source_maps);
  if (options.call_sites && view.print != views::print_callers)
    throw Failure("--call-sites splits the callers of a function; add --view callers");
  Filters filters = options.filters;
  filters.lines = view.needs_lines || options.call_sites;
  Profile profile = load_unfiltered(directory, filters, view.grouping, view.needs_trace);
  if (view.needed_option != nullptr) require_option(profile, view.needed_option);
  FrameFilter frames(options.filters.frames, profile);
  if (view.prepare != nullptr) view.prepare({directory, options.filters, frames, profile}, shown);
  frames.apply(profile);
  describe_pruning(options.filters.pruning, profile);

  write_output("", [&](std::ostream& out) {
    views::Page page(out,
                     options.text.table || profile.has_option(kTable) ? views::Layout::kTabSeparated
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
