#include "common/recording/shared/live_directory.h"

#include <linux/magic.h>
#include <sys/resource.h>

#include "common/base/atomics.h"
#include "common/recording/format/process.h"
#include "common/recording/shared/files.h"
#include "common/recording/shared/liveness.h"

namespace callcap {
namespace {

using format::Control;

constexpr const char* kPlaces[] = {"/dev/shm", "/tmp"};

// Other machines add to the totals at home too, so each takes home only what it has added.
constexpr uint32_t Control::* kCounts[] = {&Control::processes, &Control::processes_out_of_reach,
                                           &Control::processes_past_max_size,
                                           &Control::processes_without_file};
constexpr uint64_t Control::* kSizes[] = {&Control::reserved_bytes, &Control::archived_bytes};

// Follows the header of a live control file.
struct Origin {
  uint64_t sizes[2];
  uint32_t counts[4];
  uint32_t is_retired;
};
constexpr size_t kOriginOffset = format::kMailboxOffset - 64;
static_assert(sizeof(Control) <= kOriginOffset && sizeof(Origin) <= 64);

Origin& origin_of(const Control& control) {
  return *reinterpret_cast<Origin*>(reinterpret_cast<uintptr_t>(&control) + kOriginOffset);
}

bool read_control(const sys::File& file, Control& control) {
  return file.read(&control, sizeof control) == sizeof control &&
         control.file.magic == format::kControlMagic;
}

// Some file systems tell of a failed write only when the file is closed.
template <class Write>
bool write_and_close(const char* path, int flags, Write write) {
  sys::File file(path, flags | O_NOFOLLOW);
  return file.error() == 0 && write(file) && file.close() == 0;
}

template <class Change>
bool change_home_control(const char* directory, Change change) {
  if (sys::soft_limit(RLIMIT_FSIZE) < sizeof(Control)) return false;
  return write_and_close(
      PathIn(directory, format::kControlName).c_str(), O_RDWR, [&](const sys::File& file) {
        for (int waited_ms = 0; waited_ms < 1000 && hold_lock_alone(file, kMoverLock) == EAGAIN;
             ++waited_ms)
          sleep_a_millisecond();
        Control home;
        if (!read_control(file, home)) return false;
        change(home);
        return write_at(file, &home, sizeof home, 0) == 0;
      });
}

void add_to_home(const Control& live, Control& home) {
  const Origin& origin = origin_of(live);
  for (size_t index = 0; index < 4; ++index)
    home.*kCounts[index] += live.*kCounts[index] - origin.counts[index];
  for (size_t index = 0; index < 2; ++index)
    home.*kSizes[index] += live.*kSizes[index] - origin.sizes[index];
  const bool is_same_run = home.job == live.job;
  for (size_t index = 0; index < sizeof home.ranks_seen / sizeof *home.ranks_seen; ++index)
    home.ranks_seen[index] = live.ranks_seen[index] | (is_same_run ? home.ranks_seen[index] : 0);
  if (home.command.wait_status == 0 && live.command.has_ended != 0) home.command = live.command;
  home.job = live.job;
  home.first_switch = live.first_switch;
  home.warned = live.warned;
  text::copy(reinterpret_cast<char*>(&home.level), reinterpret_cast<const char*>(&live.level),
             sizeof home.level);
  if (home.live_directories != 0) --home.live_directories;
}

bool copy_file(const sys::File& from, size_t size, const char* to) {
  if (size > sys::soft_limit(RLIMIT_FSIZE)) return false;
  void* bytes = size != 0 ? sys::map(size, PROT_READ, MAP_SHARED, from.fd()) : nullptr;
  const bool is_whole =
      write_and_close(to, O_WRONLY | O_CREAT | O_TRUNC,
                      [&](const sys::File& file) { return write_at(file, bytes, size, 0) == 0; });
  if (bytes != nullptr) sys::unmap(bytes, size);
  if (!is_whole) remove_file(to);
  return is_whole;
}

// Readers take the live file for as long as it is there, so half a copy misleads nobody. A file
// that has no header yet stays, unless `has_no_member`.
bool move_home(const char* directory, const char* live, const ProcessFileName& name,
               bool has_no_member) {
  text::Path from;
  text::Path to;
  name.write_path(live, from);
  const sys::File process(from.c_str(), O_RDWR | O_NOFOLLOW);
  if (hold_lock_alone(process, kMoverLock) != 0 || sys::File(from.c_str(), O_PATH).error() != 0)
    return false;
  struct {
    format::FileHeader file;
    char between[offsetof(format::Process, used) - sizeof file];
    uint64_t used;
  } start{};
  process.read(&start, sizeof start);
  const long length = process.size();
  if (length < 0 || (start.file.magic == 0 && !has_no_member)) return false;
  const size_t used = sys::whole_pages(start.used);

  name.write_path(live, from, format::kSamplesSuffix);
  name.write_path(directory, to, format::kSamplesSuffix);
  const sys::File samples(from.c_str(), O_RDONLY | O_NOFOLLOW);
  if (samples.size() > 0 && !copy_file(samples, static_cast<size_t>(samples.size()), to.c_str()))
    return false;
  name.write_path(directory, to);
  if (!copy_file(process, used < static_cast<size_t>(length) ? used : length, to.c_str()))
    return false;
  name.write_path(live, to);
  remove_file(to.c_str());
  remove_file(from.c_str());
  return true;
}

// Returns whether none is left.
bool move_ended_processes(const char* directory, const char* live, uint32_t own_serial,
                          bool has_no_member) {
  bool has_moved_all = true;
  DirectoryReader files(live);
  for (ProcessFileName name; files.next_process_file(name);) {
    has_moved_all &= (name.serial == own_serial || !is_running(live, name)) &&
                     move_home(directory, live, name, has_no_member);
  }
  return has_moved_all;
}

// Anyone can make a directory in these places.
bool may_belong_to(const sys::File& control, const char* live) {
  const sys::File found(live, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (found.error() != 0) return false;
  const uint32_t owner = owner_of(found);
  return is_ours(found) || (owner != kUnknownOwner && owner == owner_of(control));
}

// Gives `accept` the name that the recording's live directory would have in each place.
template <class Accept>
bool choose_place(const char* directory, text::Path& live, Accept accept) {
  const sys::File file = open_control_file(directory);
  Control control;
  if (!read_control(file, control)) return false;
  for (const char* place : kPlaces) {
    live.clear();
    live << place << "/callcap-" << text::Hex{control.id};
    if (accept(place) && may_belong_to(file, live.c_str())) return true;
  }
  return false;
}

// The recording may have been moved, and another made in its place.
bool is_live_directory_of(const char* directory, const char* live) {
  text::Path found;
  return find_live_directory(directory, found) && text::equal(found.c_str(), live);
}

}  // namespace

bool find_live_directory(const char* directory, text::Path& live) {
  return choose_place(directory, live, [](const char* /*place*/) { return true; });
}

int make_live_directory(const char* directory, text::Path& live) {
  const auto make = [&](const char* place) {
    const arch::FileSystemStatus status = file_system_of(place);
    // On overlayfs nobody could tell who the last member is.
    if (!can_set_space_aside(status) || status.type == OVERLAYFS_SUPER_MAGIC) return false;
    make_directory(live.c_str(), 0700);
    return true;
  };
  return find_live_directory(directory, live) || choose_place(directory, live, make) ? 0 : ENODEV;
}

bool continue_from_home(const char* directory, const char* live, Control& control) {
  Control home;
  if (!read_control(open_control_file(directory), home)) return false;
  home.file.magic = 0;
  home.mailboxes_used = home.live_directories = 0;
  text::copy(reinterpret_cast<char*>(&control), reinterpret_cast<const char*>(&home), sizeof home);
  Origin& origin = origin_of(control);
  for (size_t index = 0; index < 4; ++index) origin.counts[index] = home.*kCounts[index];
  for (size_t index = 0; index < 2; ++index) origin.sizes[index] = home.*kSizes[index];
  change_home_control(directory, [](Control& changed) { ++changed.live_directories; });
  write_at({PathIn(live, kHomeName).c_str(), O_WRONLY | O_CREAT | O_TRUNC}, directory,
           text::length(directory), 0);
  return true;
}

bool is_retired(const Control& control) { return load(origin_of(control).is_retired) != 0; }

void leave_live_directory(const char* directory, const char* live, Control& control,
                          uint32_t own_serial) {
  const sys::File file = open_control_file(live);
  if (file.error() != 0 || has_sampler(file) || !is_live_directory_of(directory, live)) return;
  move_ended_processes(directory, live, own_serial, false);
  // The shared mapping is what holds the caller's lock.
  if (file.map_at(&control, format::kControlFileSize, MAP_PRIVATE | MAP_NORESERVE) == 0)
    retire_live_directory(directory, live);
}

void retire_live_directory(const char* directory, const char* live) {
  const PathIn path(live, format::kControlName);
  const sys::File file(path.c_str(), O_RDWR | O_NOFOLLOW);
  if (!is_ours(file) || hold_lock_alone(file, kMemberLock) != 0) return;
  uint64_t magic = 0;
  file.read(&magic, sizeof magic);
  auto* control = static_cast<Control*>(magic != 0 ? file.map_shared(sys::kSmallestPage) : nullptr);
  if (control == nullptr) return;
  if (!is_retired(*control) && move_ended_processes(directory, live, 0, true) &&
      change_home_control(directory, [&](Control& home) { add_to_home(*control, home); })) {
    remove_file(PathIn(live, kHomeName).c_str());
    remove_file(path.c_str());
    store(origin_of(*control).is_retired, 1);
    sys::call(SYS_unlinkat, AT_FDCWD, live, AT_REMOVEDIR);
  }
  sys::unmap(control, sys::kSmallestPage);
}

}  // namespace callcap
