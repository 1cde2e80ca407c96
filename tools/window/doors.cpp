#include "tools/window/doors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/recording/shared/rest.h"
#include "common/recording/shared/switches.h"
#include "common/recording/shared/tasks.h"

namespace callcap::window {
namespace {

using format::Door;
using format::SegmentKind;

std::string why_window_failed(uint32_t error) {
  if (error == EACCES)
    return "has only borrowed its user id, whose owner could then corrupt it; record it while its "
           "real and effective ids are the same";
  if (error == EPERM)
    return "is in a sandbox that forbids shared memory; allow it shmget, shmat and shmctl";
  return fmt::format(
      "got no shared memory ({}); lower --budget, or raise `ulimit -v` or kernel.shmall",
      std::strerror(static_cast<int>(error)));
}

}  // namespace

class Doors::Memory : public Member {
 public:
  Memory(std::unique_ptr<Attachment> attachment, uint32_t pid)
      : pid(pid),
        attachment_(std::move(attachment)),
        view_(&attachment_->as<format::Process>(), attachment_->size()) {}

  [[nodiscard]] const ProcessView& view() const override { return view_; }
  const ProcessView& writable() override { return view_; }
  [[nodiscard]] bool is_running() const override { return is_in_use; }

  // The process will still look at the header and at its threads, and its hooks can live with
  // zeroes anywhere else.
  void free_all_but_threads() {
    std::set<size_t> kept{0};
    auto* start = reinterpret_cast<char*>(view_.header());
    view_.for_each_thread([&](format::Thread& thread) {
      const auto offset = static_cast<size_t>(reinterpret_cast<char*>(&thread) - start);
      kept.insert({offset / sys::page_size(), (offset + sizeof thread) / sys::page_size()});
    });
    kept.insert(attachment_->size() / sys::page_size());
    size_t first = 0;
    for (const size_t page : kept) {
      if (page > first)
        madvise(start + first * sys::page_size(), (page - first) * sys::page_size(), MADV_REMOVE);
      first = page + 1;
    }
  }

  uint32_t pid;
  bool is_in_use = true;

 private:
  std::unique_ptr<Attachment> attachment_;
  ProcessView view_;
};

bool Doors::has(uint32_t pid) const {
  return std::ranges::any_of(doors_, [&](const auto& entry) { return entry.second.pid == pid; });
}

void Doors::look(const Welcome& welcome) {
  std::set<Key> present;
  for (auto& [number, space] : target_.namespaces) {
    for (const Segment& segment : space.list()) {
      const Key key(&space, segment.id);
      present.insert(key);
      if (foreign_.contains(key)) continue;
      if (segment.kind == SegmentKind::kDoor) look_at_door(space, segment);
      if (segment.kind == SegmentKind::kWindow && run_ != nullptr)
        look_at_memory(space, segment, welcome);
    }
  }
  std::erase_if(foreign_, [&](const Key& key) { return !present.contains(key); });
}

void Doors::look_at_door(IpcNamespace& space, const Segment& segment) {
  const Key key(&space, segment.id);
  auto known = doors_.find(key);
  if (known == doors_.end()) {
    const bool is_descendant = target_.descendants.includes(segment.creator);
    auto attachment = is_descendant || run_ != nullptr ? space.attach(segment) : nullptr;
    const Door* door = attachment != nullptr ? &attachment->as<Door>() : nullptr;
    // It may not be filled yet, or have gone since it was listed, as it does at an exec.
    if (door != nullptr ? load(door->file.magic) == 0 : !segment_exists(segment.id)) return;
    const bool is_usable = door != nullptr && door->file.magic == format::kDoorMagic &&
                           door->file.version == format::kDoorVersion;
    const bool has_inherited =
        is_usable && run_ != nullptr && load(door->request.id) == run_->control().id;
    if (is_descendant && !is_usable && live_thread_of(segment.creator) != 0) {
      target_.left_out[segment.creator] =
          door != nullptr ? "was built with another version of callcap; use that version"
                          : "belongs to another user; run callcap as that user, or as root";
    }
    if (!has_inherited && !(is_descendant && is_usable)) {
      foreign_.insert(key);
      return;
    }
    target_.descendants.add(segment.creator);
    known =
        doors_.emplace(key, KnownDoor{segment.creator, std::move(attachment), has_inherited}).first;
    if (has_inherited && is_withdrawn_) withdraw();
  } else if (segment.attachments <= 1) {
    doors_.erase(known);
    return;
  }
  ask(space, known->second);
}

// Before there is a request, it only notes what would stand in its way.
void Doors::ask(IpcNamespace& space, KnownDoor& known) {
  Door& door = known.attachment->as<Door>();
  if (known.is_asked) {
    if (const uint32_t error = load(door.error); error != 0 && error != ECANCELED)
      target_.left_out[known.pid] = why_window_failed(error);
    return;
  }
  const uint32_t earlier = load(door.request.witness);
  if (space.is_wanted_by_another(earlier)) {
    target_.left_out[known.pid] = kBeingRecorded;
    return;
  }
  if (run_ == nullptr || is_withdrawn_ || !replace(door.request.witness, earlier, space.witness()))
    return;
  known.is_asked = true;
  store(door.request.id, 0);
  full_fence();
  door.error = 0;
  door.request.clock = run_->control().clock;
  std::memset(door.request.settings, 0, sizeof door.request.settings);
  settings_.copy(door.request.settings, sizeof door.request.settings);
  store(door.request.id, run_->control().id);
  knock(door);
}

void Doors::look_at_memory(IpcNamespace& space, const Segment& segment, const Welcome& welcome) {
  const Key key(&space, segment.id);
  if (const auto known = memories_.find(key); known != memories_.end()) {
    if (segment.attachments > 1) return;
    known->second->is_in_use = false;
    memories_.erase(known);
    foreign_.insert(key);
    return;
  }
  auto attachment = space.attach(segment);
  const format::Process* header =
      attachment != nullptr ? &attachment->as<format::Process>() : nullptr;
  // Its creator has yet to fill it, and may not even have attached it.
  if (header != nullptr && load(header->file.magic) == 0 &&
      (segment.attachments != 0 || live_thread_of(segment.creator) != 0))
    return;
  const bool is_ours = header != nullptr && header->recording_id == run_->control().id;
  if (is_ours) space.remove(segment);
  if (!is_ours || header->file.magic != format::kProcessMagic) {
    foreign_.insert(key);
    return;
  }
  const auto memory = std::make_shared<Memory>(std::move(attachment), segment.creator);
  memories_[key] = memory;
  if (memory->join(*run_)) welcome(memory);
  if (is_withdrawn_) memory->view().for_each_thread(leave_fast_path);
}

void Doors::request(const recording::Run& run, std::string settings) {
  run_ = &run;
  settings_ = std::move(settings);
  for (auto& [key, known] : doors_) ask(*key.first, known);
}

void Doors::withdraw() {
  is_withdrawn_ = true;
  for (auto& [key, known] : doors_) {
    Door& door = known.attachment->as<Door>();
    if (!known.is_asked || !replace(door.request.id, run_->control().id, 0)) continue;
    store(door.request.witness, 0);
    knock(door);
  }
  for (const auto& [key, memory] : memories_) memory->view().for_each_thread(leave_fast_path);
}

void Doors::free_idle_memory() {
  for (const auto& [door_key, known] : doors_) {
    const Door& door = known.attachment->as<Door>();
    for (const auto& [key, memory] : memories_) {
      if (memory->pid == known.pid && !has_visitors(door)) memory->free_all_but_threads();
    }
  }
}

}  // namespace callcap::window
