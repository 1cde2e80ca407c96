#include <fmt/format.h>

#include "common/recording/store/find.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/input.h"
#include "tools/page/page_pruning.h"
#include "tools/page/page_writer.h"

namespace callcap::commands {

int html(const HtmlOptions& options) {
  const Words& directories = options.directories;
  Filters filters = options.filters;
  html::PageOptions page{.with_source = options.with_source};
  page.views.sources = SourceFiles(options.source_maps);
  std::optional<Query> old_query;
  Query query;
  if (directories.size() == 2) {
    filters.library_rows = false;
    std::tie(old_query, query) = load_pair({directories[0]}, {directories[1]}, filters);
    html::prune_pair_for_page(filters.pruning, *old_query, query);
  } else {
    query = ask(recording::find_recording(directories.empty() ? "" : directories[0]), filters,
                {.grouping = Grouping::kFirstThreadsApart,
                 .paths = Needs::Paths::kAll,
                 .lines = true,
                 .timeline = true,
                 .phases = true});
    html::prune_for_page(filters.pruning, query);
  }
  for (const Warning& warning : query.warnings) tell_user("warning: " + warning.text);
  write_output(options.output, [&](std::ostream& out) {
    html::write_page(query, old_query ? &*old_query : nullptr, page, out);
  });
  if (options.output != "-")
    tell_user(fmt::format("wrote {}; open it in a browser", options.output));
  return 0;
}

}  // namespace callcap::commands
