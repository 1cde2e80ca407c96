#include <functional>
#include <utility>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/settings.h"
#include "common/recording/store/find.h"
#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/browse/live_view.h"
#include "tools/browse/terminal.h"
#include "tools/commands/commands.h"
#include "tools/launch/stop_signals.h"
#include "tools/window/window.h"

namespace callcap::commands {
namespace {

void require_terminal() {
  browse::require_terminal("top", "`callcap ctl DIR status` or `callcap report`");
}

// `sample` makes a round, and returns the nanoseconds until the next.
int show(const recording::LiveRecording& recording, bool can_switch,
         const std::function<uint64_t()>& sample, const std::function<void()>& before_reading) {
  using browse::Terminal;
  constexpr uint64_t kIntervalNs = 1'000'000'000;
  browse::Browser browser({}, true);
  browse::LiveView live(recording, browser, can_switch);
  live.refresh();
  const Terminal terminal;
  uint64_t next_refresh = monotonic_ns() + kIntervalNs;
  for (bool is_stale = true;;) {
    for (std::optional<int> key; (key = Terminal::read_key()); is_stale = true) {
      if (!live.press(*key)) return 0;
    }
    if (monotonic_ns() >= next_refresh && !live.has_ended()) {
      before_reading();
      live.refresh();
      next_refresh = monotonic_ns() + kIntervalNs;
      is_stale = true;
    }
    if (std::exchange(is_stale, false))
      Terminal::draw(browser.lines(Terminal::width(), Terminal::height()));
    if (!Terminal::wait(sample())) return 0;
  }
}

int watch_recording(const std::string& target) {
  const recording::LiveRecording recording(target);
  require_terminal();
  const uint32_t serial = recording.pid() != 0 ? recording.find(recording.pid()).serial : 0;
  sampler::KernelSampler kernel(0);
  sampler::Sampler sampler(
      recording.live_directory(), recording.control(), 0,
      [&](sampler::WatchedProcess& process) {
        return (recording.pid() == 0 || process.name().serial == serial) && process.adopt();
      },
      &kernel);
  return show(recording, true, [&] { return sampler.sample(); }, [] {});
}

class TemporaryRecording {
 public:
  TemporaryRecording() : run_(new_directory().c_str(), "", kDefaultMaxSize) {
    if (run_.error() != 0)
      throw Failure("cannot write to {}: {}; set TMPDIR to another directory",
                    run_.directory().string(), why_not_opened(run_.error()));
  }
  TemporaryRecording(const TemporaryRecording&) = delete;
  TemporaryRecording& operator=(const TemporaryRecording&) = delete;
  ~TemporaryRecording() {
    std::error_code ignored;
    std::filesystem::remove_all(run_.live_directory(), ignored);
    std::filesystem::remove_all(run_.directory(), ignored);
  }

  [[nodiscard]] const recording::Run& run() const { return run_; }

 private:
  static std::filesystem::path new_directory() {
    return std::filesystem::temp_directory_path() / fmt::format("callcap-top-{:x}", random_id());
  }

  recording::Run run_;
};

// False if the user has given up.
bool await_first_call(window::Window& window, uint32_t pid) {
  const launch::StopSignals signals;
  constexpr uint64_t kPatienceNs = 1'000'000'000;
  for (uint64_t due_ns = monotonic_ns() + kPatienceNs; !window.has_process();) {
    if (!window.obstacles().empty()) throw Failure("{}", window.obstacles().front());
    if (window.is_over()) throw Failure("process {} has ended before it made a call", pid);
    if (signals.wait(window.sample())) return false;
    if (monotonic_ns() < due_ns) continue;
    tell_user(fmt::format("waiting for process {} to make a call", pid));
    due_ns = UINT64_MAX;
  }
  return true;
}

int watch_in_window(uint32_t pid) {
  // These two must outlive the window.
  std::optional<TemporaryRecording> temporary;
  sampler::KernelSampler kernel(0);
  window::Window window(pid);
  require_terminal();
  window.open(temporary.emplace().run(), {}, 0, &kernel);
  if (await_first_call(window, pid)) {
    show(
        recording::LiveRecording(temporary->run().directory()), false,
        [&] { return window.sample(); }, [&] { window.save(); });
  }
  window.close();
  return 0;
}

}  // namespace

int top(const TopOptions& options) {
  const std::optional<uint32_t> pid = recording::as_pid(options.target);
  return pid && !recording::file_of_process(*pid) ? watch_in_window(*pid)
                                                  : watch_recording(options.target);
}

}  // namespace callcap::commands
