#pragma once

#include <cstdint>

#include "common/base/arch/arch.h"
#include "common/recording/terms/clock.h"

namespace callcap {

// If set, it is asked when the kernel refuses to tell the time.
using SpareClock = uint64_t (*)();
[[gnu::visibility("hidden")]] inline constinit SpareClock spare_clock = nullptr;

// How far the time namespace of this process has moved its CLOCK_MONOTONIC.
[[gnu::visibility("hidden")]] inline constinit uint64_t clock_offset_ns = 0;
// For a process that is just starting. Later, /proc may tell of its children's namespace.
void find_clock_offset();

// Without that offset, so that all processes of a machine agree. 0 if a seccomp filter forbids
// asking.
uint64_t monotonic_ns();

// The processor's own, which takes no system call.
inline constexpr auto kCounter = static_cast<ClockSource>(arch::kCounterNumber);

inline uint64_t read_ticks(ClockSource source) {
  if (source == kCounter) [[likely]] {
    return arch::read_counter();
  }
  return monotonic_ns();
}

ClockPair read_clock_pair(ClockSource source);

// That counter if the kernel trusts it.
ClockSource best_clock_source();

}  // namespace callcap
