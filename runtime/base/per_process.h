// State that belongs to one process. The kernel zeroes it in a child, also one made by a raw clone.
#pragma once

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/format/process.h"

namespace callcap::runtime {

struct alignas(sys::kPageSize) ProcessState {
  static constexpr uint32_t kRoomForParts = 96 << 10;

  format::Process* header = nullptr;  // Null until the process has started.
  size_t capacity = 0;                // What the mapping that the header starts may grow to.
  bool low_on_memory = false;         // New paths go to "[other paths]".
  alignas(64) char parts[kRoomForParts] = {};
};

[[gnu::visibility("hidden")]] extern constinit ProcessState process asm("callcap_process");

// Returns a place in `parts`, which is never 0. The address of `size` stands for the part.
uint32_t claim_part(const uint32_t& size);

// The process's own T, which starts as zeroes. Each module keeps its state in a type of its own.
template <class T>
T& per_process() {
  static_assert(alignof(T) <= 64 && sizeof(T) <= ProcessState::kRoomForParts / 3);
  static constinit uint32_t size = (sizeof(T) + 63) / 64 * 64;
  static constinit uint32_t place = 0;
  if (load(place) == 0) [[unlikely]] {
    store(place, claim_part(size));
  }
  return *reinterpret_cast<T*>(process.parts + load(place));
}

}  // namespace callcap::runtime
