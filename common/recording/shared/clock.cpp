#include "common/recording/shared/clock.h"

#include <ctime>

#include "common/base/sys.h"
#include "common/base/text.h"

namespace callcap {

// The line reads "monotonic SECONDS NANOSECONDS", and the seconds may be negative.
void find_clock_offset() {
  char offsets[96];
  sys::read_text("/proc/self/timens_offsets", offsets);
  const char* at = text::find_after(offsets, "monotonic");
  if (at == nullptr) return;
  const auto next_number = [&] {
    while (*at == ' ') ++at;
    return *at == '-' ? -text::read_number(++at) : text::read_number(at);
  };
  const uint64_t seconds = next_number();
  clock_offset_ns = seconds * 1'000'000'000 + next_number();
}

uint64_t monotonic_ns() {
  unsigned long time[2] = {0, 0};
  const bool is_told = sys::call(SYS_clock_gettime, CLOCK_MONOTONIC, time) == 0;
  const uint64_t ns = is_told                  ? uint64_t{time[0]} * 1'000'000'000 + time[1]
                      : spare_clock != nullptr ? spare_clock()
                                               : 0;
  return ns != 0 ? ns - clock_offset_ns : 0;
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
  // The kernel takes the counter off this list when it finds it unstable.
  char sources[128];
  sys::read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources);
  return text::find_after(sources, arch::kCounterName) != nullptr ? kCounter
                                                                  : ClockSource::kMonotonic;
}

}  // namespace callcap
