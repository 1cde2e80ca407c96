// A thread's stopwatch runs while the thread records. It is one word, so that anyone can start or
// stop it in one step, even while the thread is blocked.
//
// The low byte is 1 while it runs. The rest is then its offset from the machine's ticks, and
// otherwise the reading at which it stopped.
#pragma once

#include <cstdint>

namespace callcap::format::stopwatch {

inline constexpr unsigned kShift = 8;

constexpr bool is_running(uint64_t stopwatch) { return (stopwatch & 1U) != 0; }

// Readings are shifted like the stopwatch and wrap; only differences mean anything.
constexpr uint64_t reading(uint64_t stopwatch, uint64_t ticks) {
  return is_running(stopwatch) ? (ticks << kShift) - (stopwatch - 1) : stopwatch;
}

// The machine's ticks at a reading of a running stopwatch, without their top kShift bits.
constexpr uint64_t ticks_at(uint64_t stopwatch, uint64_t reading) {
  return (reading + stopwatch - 1) >> kShift;
}

constexpr int64_t ticks_between(uint64_t earlier_reading, uint64_t later_reading) {
  return static_cast<int64_t>(later_reading - earlier_reading) >> kShift;
}

// Gives a result of ticks_at its top bits back, from any moment of the same run.
constexpr uint64_t whole_ticks(uint64_t ticks, uint64_t nearby) {
  return nearby + static_cast<uint64_t>(ticks_between(nearby << kShift, ticks << kShift));
}

constexpr uint64_t flipped(uint64_t stopwatch, uint64_t ticks) {
  return is_running(stopwatch) ? reading(stopwatch, ticks) : (ticks << kShift) - stopwatch + 1;
}

}  // namespace callcap::format::stopwatch
