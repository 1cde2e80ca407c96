#pragma once

#include <cstdint>

namespace callcap {

// What counts the ticks that a recording's times are in.
enum class ClockSource : uint32_t { kMonotonic, kTimeStampCounter, kGenericTimer };

// Two readings taken together; two such pairs give the tick rate.
struct alignas(8) ClockPair {
  uint64_t ticks;
  uint64_t ns;  // On CLOCK_MONOTONIC.
};

}  // namespace callcap
