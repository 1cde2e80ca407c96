#include "runtime/collectors/live_blocks.h"

#include "common/base/hash.h"
#include "runtime/base/config.h"
#include "runtime/base/per_process.h"
#include "runtime/base/short_lock.h"

namespace callcap::runtime {
namespace {

struct Slot {
  void* address;
  HeapBlock block;
};

// Blocks that are neighbours in memory get neighbouring slots, so the table misses the cache about
// as rarely as the program's own heap does.
constexpr unsigned kNeighbourhoodBits = 10;
constexpr size_t kShards = 16;
constexpr size_t kFirstSlots = 1024;

uintptr_t neighbourhood_of(void* address) {
  return static_cast<uintptr_t>(
      scramble(reinterpret_cast<uintptr_t>(address) >> kNeighbourhoodBits));
}

struct alignas(64) Shard {
  const void* lock;
  Slot* slots;
  size_t capacity;
  size_t count;

  [[nodiscard]] size_t home_of(void* address) const {
    return (neighbourhood_of(address) / kShards +
            (reinterpret_cast<uintptr_t>(address) >> 5U) % (1U << (kNeighbourhoodBits - 5))) &
           (capacity - 1);
  }

  // Its slot, or the free one where it belongs.
  [[nodiscard]] size_t find(void* address) const {
    size_t index = home_of(address);
    while (slots[index].address != nullptr && slots[index].address != address)
      index = (index + 1) & (capacity - 1);
    return index;
  }

  bool grow() {
    const size_t wanted = capacity == 0 ? kFirstSlots : 2 * capacity;
    if (capacity != 0 && wanted * sizeof(Slot) > config.budget / kShards) return false;
    auto* grown = static_cast<Slot*>(sys::map_anonymous(wanted * sizeof(Slot)));
    if (grown == nullptr) return false;
    const Slot* old = slots;
    const size_t old_capacity = capacity;
    slots = grown;
    capacity = wanted;
    for (size_t index = 0; index < old_capacity; ++index) {
      if (old[index].address != nullptr) slots[find(old[index].address)] = old[index];
    }
    if (old != nullptr) sys::unmap(old, old_capacity * sizeof(Slot));
    return true;
  }

  // Moves later entries up, so that no search ends early at the gap.
  void erase(size_t gap) {
    const size_t mask = capacity - 1;
    for (size_t index = (gap + 1) & mask; slots[index].address != nullptr;
         index = (index + 1) & mask) {
      if (((index - home_of(slots[index].address)) & mask) < ((index - gap) & mask)) continue;
      slots[gap] = slots[index];
      gap = index;
    }
    slots[gap].address = nullptr;
    --count;
  }
};

struct Shards {
  Shard all[kShards];
};

Shard* shard_for(void* address) {
  if (process.header == nullptr) return nullptr;
  return &per_recording<Shards>().all[neighbourhood_of(address) % kShards];
}

}  // namespace

bool remember_block(void* address, const HeapBlock& block) {
  Shard* shard = shard_for(address);
  if (shard == nullptr) return false;
  const ShortLock lock(shard->lock);
  if (!lock || (shard->count >= shard->capacity / 8 * 3 && !shard->grow())) return false;
  Slot& slot = shard->slots[shard->find(address)];
  if (slot.address == nullptr) ++shard->count;
  slot = {address, block};
  return true;
}

HeapBlock forget_block(void* address) {
  Shard* shard = shard_for(address);
  if (shard == nullptr) return {};
  const ShortLock lock(shard->lock);
  if (!lock || shard->count == 0) return {};
  const size_t index = shard->find(address);
  if (shard->slots[index].address == nullptr) return {};
  const HeapBlock block = shard->slots[index].block;
  shard->erase(index);
  return block;
}

}  // namespace callcap::runtime
