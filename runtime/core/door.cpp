#include "runtime/core/door.h"

#include "common/recording/shared/directory.h"
#include "common/recording/shared/rest.h"
#include "common/recording/shared/segments.h"
#include "common/recording/shared/tasks.h"
#include "runtime/core/flag_pages.h"
#include "runtime/core/state.h"

namespace callcap::runtime {
namespace {

using format::Door;
using format::SegmentKind;

// Null if there is none to be had.
Door* make_shared_door() {
  // Asking for the pid finds a filter that nobody has announced.
  if (sys::pid() == 0 || are_segments_scarce()) return nullptr;
  const int id = create_segment(SegmentKind::kDoor, sizeof(Door));
  if (id < 0) return nullptr;
  void* fresh = attach_segment(id);
  remove_segment(id);
  return static_cast<Door*>(fresh);
}

void copy_request(const Door& from, Door& to) {
  const uint64_t id = load(from.request.id);
  if (id == 0) return;
  to.request.witness = from.request.witness;
  to.request.clock = from.request.clock;
  text::copy(to.request.settings, from.request.settings, sizeof to.request.settings);
  full_fence();
  if (load(from.request.id) == id) store(to.request.id, id);
}

void fill(Door& fresh) {
  for (format::DoorSlot& slot : fresh.slots) {
    slot.cursor.current.set(&no_path.start);
    slot.cursor.stamp = new_stamp();
  }
  fresh.family = door.family;
  fresh.file.version = format::kDoorVersion;
  store(fresh.file.magic, format::kDoorMagic);
}

// Other threads may be using the old one's cursors, so it is swapped in one step.
bool swap_in(Door* fresh, bool keeps_requests) {
  if (fresh == nullptr) return false;
  if (keeps_requests) copy_request(door, *fresh);
  fresh->is_invited = keeps_requests ? load(door.is_invited) : 0;
  fill(*fresh);
  if (sys::move_mapping(fresh, sizeof(Door), &door)) return true;
  sys::unmap(fresh, sizeof(Door));
  return false;
}

bool swap_in_private() {
  return swap_in(static_cast<Door*>(sys::map_anonymous(sizeof(Door))), false);
}

// Those of another user cannot be attached, and root must not trust them.
template <class Use>
void for_each_door(uint32_t pid, Use use) {
  const auto user = static_cast<uint32_t>(sys::call(arch::kGeteuidCall));
  SegmentList segments;
  for (Segment segment; segments.next(segment);) {
    if (segment.kind != SegmentKind::kDoor || segment.owner != user ||
        (pid != 0 && segment.creator != pid))
      continue;
    auto* other = static_cast<Door*>(attach_segment(segment.id));
    if (other == nullptr) continue;
    if (load(other->file.magic) == format::kDoorMagic &&
        other->file.version == format::kDoorVersion)
      use(*other);
    sys::unmap(other, sizeof *other);
  }
}

bool is_any_window_wanted() {
  SegmentList segments;
  for (Segment segment; segments.next(segment);) {
    if (segment.kind == SegmentKind::kWitness) return true;
  }
  return false;
}

}  // namespace

constinit OwnDoor door{};

void open_first_door() {
  door.family = random_id();
  if (sys::pid() != 0 && is_any_window_wanted()) {
    for (uint32_t pid = sys::id_from(sys::call(SYS_getppid)); pid != 0 && door.request.id == 0;
         pid = parent_of(pid))
      for_each_door(pid, [](const Door& other) { copy_request(other, door); });
  }
  renew_door();
}

void renew_door() {
  if (swap_in(make_shared_door(), true)) {
    rest_if_unasked();
    share_flag(&door);
    return;
  }
  // A door that was never filled is still private.
  if (!swap_in_private() && door.file.magic == 0) fill(door);
  fix_flag(true);
}

void shut_door() {
  if (!swap_in_private()) knock(door);
}

void rest_if_unasked() {
  rest_unless(door.rest, [] { return load(door.request.id) != 0 || load(door.is_invited) != 0; });
}

bool invite_relatives(uint32_t pid) {
  bool has_any = false;
  for_each_door(pid, [&](Door& other) {
    if (other.family != door.family) return;
    has_any = true;
    store(other.is_invited, 1);
    knock(other);
  });
  return has_any;
}

}  // namespace callcap::runtime
