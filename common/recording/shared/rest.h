// A process with plain bodies rests while none of its threads records, and then runs those.
//
// One word says so. Its low byte is the flag that gates read. The next three count the requests to
// wake, so that a rest which was decided before one fails. The high half counts the rests that
// have ended.
#pragma once

#include "common/base/atomics.h"
#include "common/recording/format/door.h"

namespace callcap {

inline constexpr uint64_t kOneWaking = uint64_t{1} << 32U;

constexpr bool is_resting(uint64_t rest) { return (rest & 1U) != 0; }
constexpr uint32_t wakings_in(uint64_t rest) { return rest / kOneWaking; }

// After whatever makes it necessary. Returns whether it was resting.
inline bool wake(uint64_t& rest) {
  for (uint64_t seen = load(rest);;) {
    const uint64_t wakings = wakings_in(seen) + (is_resting(seen) ? 1 : 0);
    if (compare_exchange(rest, seen, wakings * kOneWaking + ((seen + 256) & 0xffffff00U)))
      return is_resting(seen);
  }
}

// Returns whether this has begun a rest.
template <class Needed>
bool rest_unless(uint64_t& rest, Needed are_hooks_needed) {
  for (;;) {
    const uint64_t seen = load(rest);
    if (is_resting(seen) || are_hooks_needed()) return false;
    if (replace(rest, seen, seen + 1)) return true;
  }
}

// Makes the process look at its door at its next call.
inline void knock(format::Door& door) {
  constexpr uint32_t kEvenStep = 0x9e3779b6;
  wake(door.rest);
  for (format::DoorSlot& slot : door.slots) fetch_add(slot.cursor.stamp, kEvenStep);
}

inline bool has_visitors(const format::Door& door) {
  full_fence();
  for (const format::DoorSlot& slot : door.slots) {
    if (load(slot.visits) != 0) return true;
  }
  return false;
}

}  // namespace callcap
