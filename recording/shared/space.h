// A recording's disk space, which all its members draw from one account.
#pragma once

#include <cstdint>

#include "base/atomics.h"
#include "recording/format/control.h"

namespace callcap {

// Call paths may fill the recording. Traces and copies stop at half, so as not to crowd them out.
enum class SpaceUse : uint8_t { kPaths, kExtras };

inline bool take_space(format::Control& control, uint64_t bytes, SpaceUse use) {
  const uint64_t most = use == SpaceUse::kPaths ? control.max_size : control.max_size / 2;
  for (uint64_t taken = load(control.reserved_bytes); taken + bytes <= most;) {
    if (compare_exchange(control.reserved_bytes, taken, taken + bytes)) return true;
  }
  return false;
}

inline void give_back_space(format::Control& control, uint64_t bytes) {
  fetch_add(control.reserved_bytes, -bytes);
}

// On NFS, Btrfs and ZFS every write may need a new block, so none can be set aside.
constexpr bool can_set_space_aside(uint32_t file_system_type) {
  return file_system_type != 0x6969 && file_system_type != 0x9123683e &&
         file_system_type != 0x2fc12fc1;
}

}  // namespace callcap
