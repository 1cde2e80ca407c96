#include "runtime/core/rings.h"

#include "runtime/core/current.h"
#include "runtime/core/records.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

constexpr uint32_t kFirstCapacity = 128;
constexpr uint32_t kGrowth = 16;

// As large as there is room for, but larger than `old_capacity`. Sets the capacity.
format::Ring* allocate_ring(Thread& thread, format::RingUse use, uint32_t old_capacity,
                            uint32_t wanted) {
  format::Ring* ring = nullptr;
  // Half of the room at most, so that the next thread gets a ring too.
  for (uint32_t capacity = wanted; ring == nullptr && capacity > old_capacity; capacity /= 2) {
    const uint64_t size = uint64_t{capacity} * kRingEntrySize;
    if (size <= room_for_extras() / 2)
      ring = allocate<format::Ring>(thread, Need::kExtra, static_cast<size_t>(size));
    // Msr_Dump prints this one, whatever becomes of the recording.
    if (ring == nullptr && use == format::kIncidentLog)
      ring =
          static_cast<format::Ring*>(sys::map_anonymous(sizeof *ring + static_cast<size_t>(size)));
    if (ring != nullptr) ring->capacity = capacity;
  }
  return ring;
}

}  // namespace

format::Ring* grow_ring(Thread& thread, format::RingUse use, uint32_t full_capacity) {
  format::Ring* old = thread.rings[use].get();
  if (old == nullptr && thread.entries_without_ring[use] != 0) {
    ++thread.entries_without_ring[use];
    return nullptr;
  }
  const BlockedSignals blocked;
  if (thread.rings[use].get() != old) return thread.rings[use].get();
  charge_time(thread, current_node(thread));
  const InRuntime in_runtime(thread);
  const uint64_t wanted = old != nullptr ? uint64_t{old->capacity} * kGrowth : kFirstCapacity;
  const uint32_t capacity = wanted < full_capacity ? static_cast<uint32_t>(wanted) : full_capacity;
  format::Ring* ring = allocate_ring(thread, use, old != nullptr ? old->capacity : 0, capacity);
  if (ring == nullptr) {
    if (old == nullptr) ++thread.entries_without_ring[use];
    return old;
  }
  ring->entries_offset = sizeof *ring;
  if (old != nullptr) {
    ring->written = old->written;
    const auto* from = reinterpret_cast<const uint64_t*>(old + 1);
    auto* to = reinterpret_cast<uint64_t*>(ring + 1);
    for (size_t word = 0; word < old->capacity * kRingEntrySize / sizeof *to; ++word)
      to[word] = from[word];
  }
  publish(*ring);
  thread.rings[use].set(ring);
  skip_own_time(thread);
  return ring;
}

}  // namespace callcap::runtime
