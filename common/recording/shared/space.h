// A recording's disk space, which all its members draw from one account.
#pragma once

#include <cstdint>

#include "common/base/atomics.h"
#include "common/recording/format/control.h"

namespace callcap {

// Traces and copies stop at half of the space, and paths at three quarters. Counts per function get
// the rest; and more for a while, if `callcap record` will pack them once their process has ended.
enum class SpaceUse : uint8_t { kExtras, kPaths, kCounts, kCountsToBePacked };

inline uint64_t most_space_for(const format::Control& control, SpaceUse use) {
  constexpr uint64_t kMostOverdrawn = uint64_t{1} << 30U;
  const uint64_t size = control.max_size;
  if (use < SpaceUse::kCounts) return use == SpaceUse::kExtras ? size / 2 : size / 4 * 3;
  const bool packing_helps =
      use == SpaceUse::kCountsToBePacked && load(control.archived_bytes) < size / 4 * 3;
  return packing_helps ? size + kMostOverdrawn : size;
}

inline bool take_space(format::Control& control, uint64_t bytes, SpaceUse use) {
  const uint64_t most = most_space_for(control, use);
  for (uint64_t taken = load(control.reserved_bytes); taken + bytes <= most;) {
    if (compare_exchange(control.reserved_bytes, taken, taken + bytes)) return true;
  }
  return false;
}

inline void give_back_space(format::Control& control, uint64_t bytes) {
  fetch_add(control.reserved_bytes, -bytes);
}

}  // namespace callcap
