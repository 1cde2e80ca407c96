#include "runtime/base/per_process.h"

namespace callcap::runtime {

constinit ProcessState process;

// Threads that claim one part at the same time find the same place.
uint32_t claim_part(const uint32_t& size) {
  static constinit const uint32_t* claims[64] = {};
  uint32_t place = 64;
  for (const uint32_t** claim = claims; !replace(*claim, nullptr, &size) && *claim != &size;
       ++claim)
    place += **claim;
  return place;
}

}  // namespace callcap::runtime
