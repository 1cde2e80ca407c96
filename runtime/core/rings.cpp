#include "core/rings.h"

#include "core/records.h"

namespace callcap::runtime {
namespace {

constexpr uint32_t kFirstCapacity = 128;
constexpr uint32_t kGrowth = 16;

format::Ring* allocate_ring(Thread& thread, format::RingUse use, uint32_t capacity) {
  const size_t size = size_t{capacity} * kRingEntrySize;
  // Call paths matter more, so a ring takes only a small part of what is left.
  const bool fits =
      !load(process.low_on_memory) && size < (process.capacity - load(process.header->used)) / 16;
  auto* ring = fits ? allocate<format::Ring>(thread, Need::kDetail, size) : nullptr;
  // Msr_Dump prints this one, whatever becomes of the recording.
  if (ring == nullptr && use == format::kIncidentLog)
    ring = static_cast<format::Ring*>(sys::map_anonymous(sizeof *ring + size));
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
  const uint64_t wanted = old != nullptr ? uint64_t{old->capacity} * kGrowth : kFirstCapacity;
  const uint32_t capacity = wanted < full_capacity ? static_cast<uint32_t>(wanted) : full_capacity;
  format::Ring* ring = allocate_ring(thread, use, capacity);
  if (ring == nullptr) {
    if (old == nullptr) ++thread.entries_without_ring[use];
    return old;
  }
  ring->capacity = capacity;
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
  return ring;
}

}  // namespace callcap::runtime
