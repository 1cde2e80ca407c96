#pragma once

#include <cstdint>

#include "format/recording.h"

namespace callcap {

uint64_t monotonic_ns();

inline uint64_t read_ticks(format::ClockSource source) {
  if (source == format::ClockSource::kTsc) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
  return monotonic_ns();
}

format::ClockPair read_clock_pair(format::ClockSource source);

// The time-stamp counter if the kernel trusts it.
format::ClockSource best_clock_source();

}  // namespace callcap
