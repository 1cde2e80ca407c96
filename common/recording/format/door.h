// The door: shared memory by which `callcap record -p` reaches a process in standby. It is no part
// of a recording, and is the same on every target.
#pragma once

#include <cstddef>

#include "common/abi/standby.h"
#include "common/recording/format/tree.h"

namespace callcap::format {

// Segments of System V's shared memory need no file and no descriptor, and the kernel lists each
// with its creator and its size. What the size has past whole pages says which kind it is.
enum class SegmentKind : uint16_t {
  kDoor = 0xca1,
  kWindow,   // What a process file would hold.
  kWitness,  // It holds nothing, and lasts exactly as long as its window is wanted.
};

inline constexpr uint64_t kDoorMagic = 0x524f4f4450414343;  // "CCAPDOOR"
inline constexpr uint32_t kDoorVersion = 1;

struct alignas(8) Request {
  uint64_t id;       // Of the window's recording, or 0. Written last.
  uint32_t witness;  // That segment's id, plus 1. Whoever sets it has the door.
  ClockSource clock;
  char settings[3072];  // Environment variables, each ending in NUL, and then another NUL.
};

// Threads share these if there are more of them.
struct alignas(64) DoorSlot {
  Cursor cursor;    // For hooks that run while the process rests. Changing its stamp wakes them.
  uint32_t visits;  // Of the runtime's code to the window's memory, that have not yet ended.
};
inline constexpr uint32_t kDoorSlots = 64;
inline constexpr size_t kDoorPage = 4096;

struct alignas(kDoorPage) Door {
  FileHeader file;
  uint64_t family;      // The same in all that were forked from one program.
  uint32_t is_invited;  // One of those wants it in their own recording.
  uint32_t error;       // Why it could not open the window.
  char unused[abi::kRestingFlag - 32];
  uint64_t rest;  // See shared/rest.h.
  alignas(kDoorPage) DoorSlot slots[kDoorSlots];
  Request request;
};

static_assert(offsetof(Door, rest) == abi::kRestingFlag && sizeof(Door) == 3 * kDoorPage);
static_assert(sizeof(Request) <= static_cast<size_t>(SegmentKind::kDoor));

}  // namespace callcap::format
