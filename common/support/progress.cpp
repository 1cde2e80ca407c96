#include "common/support/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "common/support/units.h"

namespace callcap {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Progress::Progress(std::string activity, size_t steps)
    : activity_(std::move(activity)), steps_(steps), next_word_(Clock::now() + 1s) {}

Progress::~Progress() {
  if (holds_line_) std::fputs("\r\033[K", stderr);
}

void Progress::step() {
  if (++done_ == steps_ || Clock::now() < next_word_) return;
  next_word_ = Clock::now() + 100ms;
  holds_line_ = isatty(STDERR_FILENO) != 0;
  if (!holds_line_) return;
  const std::string line =
      fmt::format("callcap: {}: {} of {}\r", activity_, format_count(done_), format_count(steps_));
  std::fputs(line.c_str(), stderr);
}

}  // namespace callcap
