#include <unistd.h>

#include "common/recording/shared/settings.h"
#include "common/recording/store/find.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"
#include "tools/commands/phases.h"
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

void note_focus(const Source& source, views::Options& shown) {
  shown.focus = source.frames.focused();
}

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

void note_phases(const Source& source, views::Options& shown) {
  shown.phases = summarize_phases(source.directory, source.filters, source.profile);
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
    {"overview", views::print_overview},
    {"tree", views::print_tree, Grouping::kByFirstFunction},
    {"flat", views::print_flat},
    {.name = "callers", .print = views::print_callers, .prepare = take_focus},
    {.name = "source", .print = views::print_source, .prepare = note_focus, .needs_lines = true},
    {.name = "latency", .print = views::print_latency, .prepare = note_focus},
    {"threads", views::print_threads, Grouping::kEachThread},
    {.name = "ranks", .print = views::print_ranks, .prepare = measure_spread},
    {.name = "marks", .print = views::print_marks, .prepare = note_phases},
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
  // Whoever says how much to show wants the tree, and so do scripts.
  const PruningOptions& pruning = options.filters.pruning;
  const bool wants_tree = options.text.table || pruning.all || pruning.asks_for_less() ||
                          lowercase(trimmed(pruning.sort)) == "longest";
  const View* chosen = &choose(kViews, "--view", options.view.empty() ? "overview" : options.view);
  const View& tree = choose(kViews, "--view", "tree");
  const View& view = chosen->print == views::print_overview && wants_tree ? tree : *chosen;
  views::Options shown = view_options(options.text, options.filters);
  const std::string directory = recording::find_recording(options.directory);
  shown.recording = options.directory;
  shown.call_sites = options.call_sites;
  shown.sources = SourceFiles(options.source_maps);
  if (options.call_sites && view.print != views::print_callers)
    throw Failure("--call-sites splits the callers of a function; add --view callers");
  Filters filters = options.filters;
  filters.lines = view.needs_lines || options.call_sites;
  filters.joins_openmp = view.print == views::print_overview;
  Profile profile = load_unfiltered(directory, filters, view.grouping, view.needs_trace);
  if (view.print == views::print_overview && profile.has_option(kTable)) {
    ReportOptions as_table = options;
    as_table.text.table = true;
    return report(as_table);
  }
  if (view.needed_option != nullptr) require_option(profile, view.needed_option);
  FrameFilter frames(options.filters.frames, profile);
  if (view.prepare != nullptr) view.prepare({directory, options.filters, frames, profile}, shown);
  frames.apply(profile);
  if (view.print == views::print_latency) views::require_percentiles(profile, shown.focus);
  SortKey::named(pruning.sort, profile,
                 SortKey::Scope::kSelf);  // A refusal comes before any output.
  describe_pruning(pruning, profile);

  write_output("", [&](std::ostream& out) {
    views::Page page(out,
                     options.text.table || profile.has_option(kTable) ? views::Layout::kTabSeparated
                                                                      : views::Layout::kText,
                     shown.full_names && options.text.width == 0 && isatty(STDOUT_FILENO) == 0
                         ? kWidthForFullNames
                         : options.text.width);
    if (view.print == views::print_overview) page.keep_to_width();
    views::print_header(profile, page);
    view.print({profile, shown, page});
  });
  return 0;
}

}  // namespace callcap::commands
