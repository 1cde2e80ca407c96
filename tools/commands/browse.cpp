#include "tools/browse/browser.h"
#include "tools/browse/terminal.h"
#include "tools/commands/input.h"
#include "tools/model/summary.h"

namespace callcap::commands {

int browse(const BrowseOptions& options) {
  using callcap::browse::Terminal;
  browse::require_terminal("browse", "`callcap report`");
  browse::Browser browser(SourceFiles(options.source_maps), false);
  Filters filters = options.filters;
  filters.lines = filters.joins_openmp = true;
  Profile profile = load_filtered(options.directory, filters, Grouping::kByThreadName);
  std::vector<std::string> header{summary_of(profile)};
  if (const std::string costs = describe_costs(profile); !costs.empty()) header.push_back(costs);
  browser.show(std::move(profile), std::move(header));
  const Terminal terminal;
  do {
    while (const std::optional<int> key = Terminal::read_key()) {
      if (!browser.press(*key)) return 0;
    }
    Terminal::draw(browser.lines(Terminal::width(), Terminal::height()));
  } while (Terminal::wait(UINT64_MAX));
  return 0;
}

}  // namespace callcap::commands
