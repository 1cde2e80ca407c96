#include "common/recording/shared/segments.h"

#include "common/base/atomics.h"
#include "common/recording/format/process.h"

namespace callcap {

using format::SegmentKind;

int create_segment(SegmentKind kind, size_t size) {
  const int permissions = kind == SegmentKind::kWitness ? 0400 : 0600;
  return static_cast<int>(sys::call(SYS_shmget, IPC_PRIVATE,
                                    size - sys::kSmallestPage + static_cast<size_t>(kind),
                                    IPC_CREAT | SHM_NORESERVE | permissions));
}

void* attach_segment(int id, void* address) {
  return sys::mapping_or_null(
      sys::call(SYS_shmat, id, address, address != nullptr ? SHM_REMAP : 0));
}

bool remove_segment(int id) { return sys::call(SYS_shmctl, id, IPC_RMID, 0) == 0; }

// The kernel hands out indexes up to half as many again as are in use.
bool are_segments_scarce() {
  shminfo limits;
  const long highest = sys::call(SYS_shmctl, 0, IPC_INFO, &limits);
  return highest < 0 || static_cast<unsigned long>(highest) > limits.shmmni / 4 * 3;
}

bool segment_exists(int id) {
  shmid_ds status;
  const long result = sys::call(SYS_shmctl, id, IPC_STAT, &status);
  return result != -EINVAL && result != -EIDRM;
}

bool is_window_wanted(uint32_t witness) {
  return witness != 0 && segment_exists(static_cast<int>(witness - 1));
}

void remove_abandoned_windows() {
  SegmentList segments;
  for (Segment segment; segments.next(segment);) {
    if (segment.kind != SegmentKind::kWindow || segment.attachments != 0) continue;
    const auto* header = static_cast<const format::Process*>(attach_segment(segment.id));
    if (header == nullptr) continue;
    if (load(header->file.magic) == format::kProcessMagic && !is_window_wanted(header->window))
      remove_segment(segment.id);
    sys::unmap(header, segment.size);
  }
}

SegmentList::SegmentList() {
  shminfo limits;
  index_ = sys::call(SYS_shmctl, 0, IPC_INFO, &limits);
}

bool SegmentList::next(Segment& segment) {
  for (shmid_ds status; index_ >= 0;) {
    const long id = sys::call(SYS_shmctl, index_--, SHM_STAT_ANY, &status);
    if (id < 0) continue;
    const auto kind = static_cast<SegmentKind>(status.shm_segsz % sys::kSmallestPage);
    if (kind < SegmentKind::kDoor || kind > SegmentKind::kWitness) continue;
    segment = {static_cast<int>(id),
               kind,
               sys::whole_pages(status.shm_segsz, sys::kSmallestPage),
               static_cast<uint32_t>(status.shm_cpid),
               status.shm_perm.uid,
               static_cast<uint32_t>(status.shm_nattch)};
    if (kind != SegmentKind::kDoor || segment.size == sizeof(format::Door)) return true;
  }
  return false;
}

}  // namespace callcap
