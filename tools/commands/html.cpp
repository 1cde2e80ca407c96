#include <fmt/format.h>
#include "support/output.h"
#include "support/strings.h"
#include "tools/commands/input.h"
#include "tools/page/page_writer.h"

namespace callcap::commands {

int html(const HtmlOptions& options) {
  const Words& directories = options.directories;
  std::optional<Profile> old_profile;
  Profile profile;
  if (directories.size() == 2) {
    Filters filters = options.filters;
    filters.library_rows = false;
    std::tie(old_profile, profile) = load_pair(directories[0], directories[1], filters);
    html::prune_for_page(options.filters.pruning, *old_profile);
  } else {
    profile = load_filtered(directories.empty() ? "" : directories[0], options.filters,
                            Grouping::kFirstThreadsApart);
  }
  html::prune_for_page(options.filters.pruning, profile);
  for (const std::string& warning : profile.warnings) tell_user("warning: " + warning);
  write_output(options.output, [&](std::ostream& out) {
    html::write_page(profile, old_profile ? &*old_profile : nullptr, out);
  });
  if (options.output != "-")
    tell_user(fmt::format("wrote {}; open it in a browser", options.output));
  return 0;
}

}  // namespace callcap::commands
