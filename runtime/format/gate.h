// A thread's gate is one word that says whether it records and holds its clock, so that anyone can
// flip both at once, even while the thread is blocked.
//
// The low byte is 1 or 0. The rest is the clock's offset
// from the machine's ticks while recording, and the frozen reading while not.
#pragma once

#include <cstdint>

namespace callcap::format::gate {

inline constexpr unsigned kShift = 8;

constexpr bool is_open(uint64_t gate) { return (gate & 1U) != 0; }

// Readings are shifted like the gate and wrap; only differences mean anything.
constexpr uint64_t reading(uint64_t gate, uint64_t ticks) {
  return is_open(gate) ? (ticks << kShift) - (gate - 1) : gate;
}

// The machine's ticks at a reading of an open gate.
constexpr uint64_t ticks_at(uint64_t gate, uint64_t reading) {
  return (reading + gate - 1) >> kShift;
}

constexpr int64_t ticks_between(uint64_t earlier_reading, uint64_t later_reading) {
  return static_cast<int64_t>(later_reading - earlier_reading) >> kShift;
}

constexpr uint64_t flipped(uint64_t gate, uint64_t ticks) {
  return is_open(gate) ? reading(gate, ticks) : (ticks << kShift) - gate + 1;
}

}  // namespace callcap::format::gate
