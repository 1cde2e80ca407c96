#include "runtime/base/per_process.h"

namespace callcap::runtime {

constinit ProcessState process;

// Threads that claim one part at the same time find the same place.
uint32_t claim_part(const uint32_t& size, bool lasts) {
  static constinit const uint32_t* claims[2][32] = {};
  uint32_t place = 64;
  for (const uint32_t** claim = claims[lasts ? 1 : 0];
       !replace(*claim, nullptr, &size) && *claim != &size; ++claim)
    place += **claim;
  return place;
}

void forget_recording() {
  store(process.header, nullptr);
  process.capacity = 0;
  process.low_on_memory = false;
  if (sys::call(SYS_madvise, process.recording_parts, sizeof process.recording_parts,
                MADV_DONTNEED) == 0)
    return;
  for (char& byte : process.recording_parts) byte = 0;
}

}  // namespace callcap::runtime
