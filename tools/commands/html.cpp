#include <fmt/format.h>

#include "common/recording/store/find.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/input.h"
#include "tools/commands/phases.h"
#include "tools/page/page_pruning.h"
#include "tools/page/page_writer.h"

namespace callcap::commands {

int html(const HtmlOptions& options) {
  const Words& directories = options.directories;
  Filters filters = options.filters;
  html::PageOptions page{.with_source = options.with_source};
  page.views.sources = SourceFiles(options.source_maps);
  std::optional<Profile> old_profile;
  Profile profile;
  if (directories.size() == 2) {
    filters.library_rows = false;
    std::tie(old_profile, profile) = load_pair({directories[0]}, {directories[1]}, filters);
    html::prune_pair_for_page(filters.pruning, *old_profile, profile);
  } else {
    const std::string directory =
        recording::find_recording(directories.empty() ? "" : directories[0]);
    filters.lines = filters.timeline = true;
    profile = load_filtered(directory, filters, Grouping::kFirstThreadsApart);
    page.views.phases = summarize_phases(directory, filters, profile);
    html::prune_for_page(filters.pruning, profile);
  }
  for (const std::string& warning : profile.warnings) tell_user("warning: " + warning);
  write_output(options.output, [&](std::ostream& out) {
    html::write_page(profile, old_profile ? &*old_profile : nullptr, page, out);
  });
  if (options.output != "-")
    tell_user(fmt::format("wrote {}; open it in a browser", options.output));
  return 0;
}

}  // namespace callcap::commands
