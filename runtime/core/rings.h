// Each thread's rings of newest entries. A ring starts small and grows to its full size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/atomics.h"
#include "common/recording/format/collected.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

inline constexpr size_t kRingEntrySize = 32;

inline format::Place place_of(const void* record) {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(record) - reinterpret_cast<uintptr_t>(process.header);
  return offset < process.capacity ? static_cast<format::Place>(offset / format::kRecordAlignment)
                                   : 0;
}

template <class Entry>
Entry& entry_in(format::Ring& ring, uint32_t index) {
  return reinterpret_cast<Entry*>(reinterpret_cast<char*>(&ring) + ring.entries_offset)[index];
}

// Capacities are powers of two. Returns the ring to use, which is null only if there is none.
format::Ring* grow_ring(Thread& thread, format::RingUse use, uint32_t full_capacity);

// `fill` gets the entry to write. A signal handler may append in between.
template <class Entry, class Fill>
[[gnu::always_inline]] inline void append(Thread& thread, format::RingUse use,
                                          uint32_t full_capacity, Fill fill) {
  static_assert(sizeof(Entry) == kRingEntrySize);
  format::Ring* ring = thread.rings[use].get();
  if (ring == nullptr || (ring->written == ring->capacity && ring->capacity < full_capacity))
      [[unlikely]] {
    ring = grow_ring(thread, use, full_capacity);
    if (ring == nullptr) return;
  }
  uint64_t number = load(ring->written);
  while (!replace_unlocked(ring->written, number, number + 1)) number = load(ring->written);
  auto& entry = entry_in<Entry>(*ring, static_cast<uint32_t>(number) & (ring->capacity - 1));
  store(entry.stamp, 0);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  fill(entry);
  store(entry.stamp, static_cast<uint32_t>(number) + 1);
}

constexpr uint32_t power_of_two_for(uint32_t count) {
  return count <= 1 ? 1 : 2U << (31 - __builtin_clz(count - 1));
}

}  // namespace callcap::runtime
