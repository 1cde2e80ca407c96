// What collectors count.
#pragma once

#include <cstdint>

namespace callcap {

// As UserCounterType.
enum class CounterType : uint32_t { kRisesByOne, kFallsByOne, kRises, kFalls, kMovesBothWays };

constexpr bool falls(CounterType type) {
  return type == CounterType::kFallsByOne || type == CounterType::kFalls;
}

struct alignas(8) Allocations {
  uint64_t blocks;
  uint64_t bytes;
  uint64_t freed_blocks;  // Of those, by any thread.
  uint64_t freed_bytes;
};

struct alignas(8) Heap {
  enum class Sight : uint32_t { kNone, kOwnAllocator, kAll, kAllButOwnInterface };

  Sight sight;
  uint32_t lost_dumps;
  uint64_t lost_blocks;
  uint64_t live_bytes;
  uint64_t peak_bytes;
};

}  // namespace callcap
