#pragma once

#include <cstdint>

#include "common/recording/terms/clock.h"

namespace callcap {

// 0 if a seccomp filter forbids asking.
// If set, it is asked when the kernel refuses to tell the time.
using SpareClock = uint64_t (*)();
[[gnu::visibility("hidden")]] inline constinit SpareClock spare_clock = nullptr;

uint64_t monotonic_ns();

inline uint64_t read_ticks(ClockSource source) {
  if (source == ClockSource::kTsc) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
  return monotonic_ns();
}

ClockPair read_clock_pair(ClockSource source);

// The time-stamp counter if the kernel trusts it.
ClockSource best_clock_source();

}  // namespace callcap
