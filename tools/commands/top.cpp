#include <utility>

#include "common/recording/shared/clock.h"
#include "tools/browse/live_view.h"
#include "tools/browse/terminal.h"
#include "tools/commands/commands.h"
#include "tools/sampler/sampler.h"

namespace callcap::commands {

int top(const TopOptions& options) {
  using browse::Terminal;
  constexpr uint64_t kIntervalNs = 1'000'000'000;
  const recording::LiveRecording recording(options.target);
  browse::require_terminal("top", "`callcap ctl DIR status` or `callcap report`");
  const uint32_t serial = recording.pid() != 0 ? recording.find(recording.pid()).serial : 0;
  sampler::KernelSampler kernel(0);
  sampler::Sampler sampler(
      recording.live_directory(), recording.control(), 0,
      [&](sampler::WatchedProcess& process) {
        return (recording.pid() == 0 || process.name().serial == serial) && process.adopt();
      },
      &kernel);
  browse::Browser browser({}, true);
  browse::LiveView live(recording, browser);
  live.refresh();
  const Terminal terminal;
  uint64_t next_refresh = monotonic_ns() + kIntervalNs;
  for (bool is_stale = true;;) {
    for (std::optional<int> key; (key = Terminal::read_key()); is_stale = true) {
      if (!live.press(*key)) return 0;
    }
    if (monotonic_ns() >= next_refresh && !live.has_ended()) {
      live.refresh();
      next_refresh = monotonic_ns() + kIntervalNs;
      is_stale = true;
    }
    if (std::exchange(is_stale, false))
      Terminal::draw(browser.lines(Terminal::width(), Terminal::height()));
    if (!Terminal::wait(sampler.sample())) return 0;
  }
}

}  // namespace callcap::commands
