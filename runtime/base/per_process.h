// State that belongs to one process. The kernel zeroes it in a child, also one made by a raw clone.
#pragma once

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/format/process.h"

namespace callcap::runtime {

struct alignas(sys::kLargestPage) ProcessState {
  format::Process* header = nullptr;  // Null until the process has started.
  size_t capacity = 0;                // What the mapping that the header starts may grow to.
  bool low_on_memory = false;         // New paths go to "[other paths]".
  bool is_forking = false;            // Only a child that the kernel has not zeroed finds this set.
  alignas(64) char lasting_parts[(16 << 10) - 64] = {};
  char recording_parts[(6 << 10) * sizeof(void*)] = {};
};
[[gnu::visibility("hidden")]] extern constinit ProcessState process asm("callcap_process");

// Returns a place among those parts, which is never 0. The address of `size` stands for the part.
uint32_t claim_part(const uint32_t& size, bool lasts);

template <class T, bool Lasts>
T& part_of_process() {
  static_assert(
      alignof(T) <= 64 &&
      sizeof(T) <= (Lasts ? sizeof process.lasting_parts : sizeof process.recording_parts) * 2 / 3);
  static constinit uint32_t size = (sizeof(T) + 63) / 64 * 64;
  static constinit uint32_t place = 0;
  if (load(place) == 0) [[unlikely]] {
    store(place, claim_part(size, Lasts));
  }
  return *reinterpret_cast<T*>((Lasts ? process.lasting_parts : process.recording_parts) +
                               load(place));
}

// The process's own T, which starts as zeroes. Each module keeps its state in a type of its own.
template <class T>
T& per_process() {
  return part_of_process<T, true>();
}

// The same, for what goes with the header. It starts anew in each window.
template <class T>
T& per_recording() {
  return part_of_process<T, false>();
}

// Forgets the header and those parts.
void forget_recording();

}  // namespace callcap::runtime
