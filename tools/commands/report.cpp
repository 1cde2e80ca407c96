#include <unistd.h>

#include "common/recording/store/find.h"
#include "common/support/output.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"

namespace callcap::commands {

Words view_names() { return names_in(views::all_views()); }

int report(const ReportOptions& options) {
  constexpr size_t kWidthForFullNames = 1'000'000;
  // Whoever says how much to show wants the tree, and so do scripts.
  const PruningOptions& pruning = options.filters.pruning;
  const bool wants_tree = options.text.table || pruning.all || pruning.asks_for_less() ||
                          lowercase(trimmed(pruning.sort)) == "longest";
  const auto named = [](std::string_view name) {
    return choose(views::all_views(), "--view", name);
  };
  views::View view = named(options.view.empty() ? "overview" : options.view);
  if (view.print == views::print_overview && wants_tree) view = named("tree");
  views::Options shown = view_options(options.text, options.filters);
  const std::string directory = recording::find_recording(options.directory);
  shown.recording = options.directory;
  shown.call_sites = view.needs.call_sites = options.call_sites;
  shown.sources = SourceFiles(options.source_maps);
  if (options.call_sites && !view.needs.callers)
    throw Failure("--call-sites splits the callers of a function; add --view callers");

  Filters filters = options.filters;
  shown.pruning.all = filters.pruning.all |= options.text.table;
  Query query = ask(directory, filters, view.needs);
  if (query.has_option(kTable) && !options.text.table) {
    ReportOptions as_table = options;
    as_table.text.table = true;
    return report(as_table);
  }

  // A refusal comes before any output.
  if (const std::string lack = view.lacks != nullptr ? view.lacks(query) : ""; !lack.empty())
    throw Failure("{}", lack);
  if (options.call_sites && !query.has(Metric::kWork))
    throw Failure("--call-sites needs line counts; {}", how_to_record(Metric::kWork));
  SortKey::named(pruning.sort, query, SortKey::Scope::kSelf);

  describe_pruning(pruning, query);
  write_output("", [&](std::ostream& out) {
    views::Page page(out, options.text.table ? views::Layout::kTabSeparated : views::Layout::kText,
                     shown.full_names && options.text.width == 0 && isatty(STDOUT_FILENO) == 0
                         ? kWidthForFullNames
                         : options.text.width);
    if (view.print == views::print_overview) page.keep_to_width();
    views::print_header(query, page);
    view.print({query, shown, page});
  });
  return 0;
}

}  // namespace callcap::commands
