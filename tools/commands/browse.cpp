#include "common/recording/store/find.h"
#include "tools/browse/browser.h"
#include "tools/browse/terminal.h"
#include "tools/commands/input.h"
#include "tools/model/headline.h"

namespace callcap::commands {

int browse(const BrowseOptions& options) {
  using callcap::browse::Terminal;
  browse::require_terminal("browse", "`callcap report`");
  const auto read = [&,
                     directory = recording::find_recording(options.directory)](Needs::Paths paths) {
    return ask(
        directory, options.filters,
        {.grouping = Grouping::kByThreadName, .paths = paths, .lines = true, .joins_openmp = true});
  };
  browse::Browser browser(SourceFiles(options.source_maps), false);
  Query query = read(Needs::Paths::kLarge);
  std::vector<std::string> header{headline_of(query)};
  if (const std::string costs = describe_costs(query); !costs.empty()) header.push_back(costs);
  browser.show(std::move(query), header);
  const Terminal terminal;
  do {
    while (const std::optional<int> key = Terminal::read_key()) {
      if (!browser.press(*key)) return 0;
      if (!browser.needs_all_paths()) continue;
      Terminal::draw(browser.lines(Terminal::width(), Terminal::height()));
      browser.show(read(Needs::Paths::kAll), header);
      browser.press(*key);
    }
    Terminal::draw(browser.lines(Terminal::width(), Terminal::height()));
  } while (Terminal::wait(UINT64_MAX));
  return 0;
}

}  // namespace callcap::commands
