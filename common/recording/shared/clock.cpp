#include "common/recording/shared/clock.h"

#include <ctime>

#include "common/base/sys.h"
#include "common/base/text.h"

namespace callcap {

uint64_t monotonic_ns() {
  unsigned long time[2] = {0, 0};
  if (sys::call(SYS_clock_gettime, CLOCK_MONOTONIC, time) != 0 && spare_clock != nullptr)
    return spare_clock();
  return uint64_t{time[0]} * 1'000'000'000 + time[1];
}

ClockPair read_clock_pair(ClockSource source) {
  // The narrowest of a few brackets, since an interrupt inside one would skew the tick rate.
  ClockPair best{};
  uint64_t best_width = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = read_ticks(source);
    const uint64_t ns = monotonic_ns();
    const uint64_t width = read_ticks(source) - before;
    if (width < best_width) {
      best_width = width;
      best = {.ticks = before + width / 2, .ns = ns};
    }
  }
  return best;
}

ClockSource best_clock_source() {
  // The kernel takes "tsc" off this list when it finds the counter unstable.
  char sources[128];
  sys::read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources);
  return text::find_after(sources, "tsc ") != nullptr ? ClockSource::kTsc : ClockSource::kMonotonic;
}

}  // namespace callcap
