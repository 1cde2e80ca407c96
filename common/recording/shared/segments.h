// System V's shared memory, without libc. format/door.h says what callcap keeps there.
#pragma once

#include <sys/shm.h>

#include "common/base/sys.h"
#include "common/recording/format/door.h"

namespace callcap {

struct Segment {
  int id;
  format::SegmentKind kind;
  size_t size;
  uint32_t creator;  // Its pid.
  uint32_t owner;
  uint32_t attachments;
};

// Only the caller's user and root can attach it. `size` is whole pages, of which the last is cut
// short. Returns its id, or a negative error number.
int create_segment(format::SegmentKind kind, size_t size);
// In place of what is at `address`, unless that is null. Null if it fails.
void* attach_segment(int id, void* address = nullptr);
// It lasts, and can still be attached, for as long as anyone has it attached.
bool remove_segment(int id);

// Doors must not use up the machine's segments.
bool are_segments_scarce();

// True also if the kernel will not say.
bool segment_exists(int id);
// `witness` is as in format::Request.
bool is_window_wanted(uint32_t witness);
// A window outlasts its process, so that `record` can fetch it. These are those whose `record` has
// gone without doing so.
void remove_abandoned_windows();

class SegmentList {
 public:
  SegmentList();
  // Some may be other programs', whose sizes happen to look like ours.
  bool next(Segment& segment);

 private:
  long index_;
};

}  // namespace callcap
