#include "common/recording/shared/directory.h"

#include <sys/resource.h>

#include <cstring>

#include "common/base/atomics.h"
#include "common/base/hash.h"
#include "common/base/sys.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/files.h"
#include "common/recording/shared/live_directory.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/settings.h"

namespace callcap {
namespace {

constexpr int kPrivateDirectory = 0700;
constexpr size_t kRoomForFileNames = 64;

void make_parents(const char* path) {
  text::Path parent;
  for (; *path != '\0'; ++path) {
    if (*path == '/' && parent.size() > 0) make_directory(parent.c_str(), 0777);
    parent << *path;
  }
}

void name_default_directory(const char* program, text::Path& directory) {
  directory << kDefaultParentDirectory << '/';
  const char* name = text::after_last(program, '/');
  for (int index = 0; index < 32 && name[index] != '\0'; ++index) {
    const char c = name[index];
    const bool plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    directory << (plain || c == '-' ? c : '_');
  }
  directory << '-' << sys::pid() << '-' << text::Hex{random_id() % 0xf000 + 0x1000};
}

int make_requested_directory(const text::Path& directory) {
  if (open_control_file(directory.c_str()).error() == 0) return 0;
  int error = make_directory(directory.c_str(), kPrivateDirectory);
  if (error == ENOENT) {
    make_parents(directory.c_str());
    error = make_directory(directory.c_str(), kPrivateDirectory);
  }
  if (error != EEXIST) return error;
  // A directory that holds other things, such as /tmp, is not ours to lock.
  if (DirectoryReader(directory.c_str()).next() == nullptr) {
    sys::call(SYS_fchmodat, AT_FDCWD, directory.c_str(), kPrivateDirectory);
  }
  return 0;
}

// Returns 0 or an error number.
int size_control(const sys::File& file) {
  // Growing a file past the limit would raise SIGXFSZ.
  const uint64_t limit = sys::soft_limit(RLIMIT_FSIZE);
  if (limit < sys::page_size()) return EFBIG;
  return lengthen(file, limit < format::kControlFileSize ? limit : format::kControlFileSize);
}

// All but the magic number.
void fill_new_control(format::Control& control, uint64_t job, uint64_t max_size) {
  control.file.version = format::kControlVersion;
  control.file.size = sizeof control;
  control.id = random_id();
  control.job = job != 0 ? job : control.id;
  control.max_size = max_size;
  control.clock = best_clock_source();
}

OpenedControl map_control(const sys::File& file) {
  const long result = sys::call(arch::kMmapCall, 0, format::kControlFileSize,
                                PROT_READ | PROT_WRITE, MAP_SHARED, file.fd());
  void* control = sys::mapping_or_null(result);
  if (control == nullptr) return {.error = static_cast<int>(-result)};
  sys::unlock_pages(control, format::kControlFileSize);
  return {.control = static_cast<format::Control*>(control)};
}

template <class Fill>
OpenedControl create_control(const sys::File& file, Fill fill) {
  if (const int error = size_control(file); error != 0) return {.error = error};
  const OpenedControl opened = map_control(file);
  if (opened.error != 0) return opened;
  sys::call(SYS_madvise, opened.control, format::kControlFileSize, MADV_RANDOM);
  const bool has_room =
      sys::reserve_pages(reinterpret_cast<char*>(opened.control), sys::page_size());
  if (!has_room || !fill(*opened.control)) {
    close_control(opened.control);
    return {.error = has_room ? EPROTO : ENOSPC};
  }
  store(opened.control->file.magic, format::kControlMagic);
  return {.control = opened.control, .created = true};
}

// Returns 0 or an error number.
int await_control(const sys::File& file) {
  if (file.error() != 0) return file.error();
  if (!is_ours(file)) return EACCES;
  // Its creator may still be setting it up.
  format::FileHeader header{};
  file.read(&header, sizeof header);
  for (int waited_ms = 0; waited_ms < 1000 && header.magic == 0; ++waited_ms) {
    sleep_a_millisecond();
    file.read_at_start(&header, sizeof header);
  }
  return header.magic == format::kControlMagic && header.version == format::kControlVersion
             ? 0
             : EPROTO;
}

OpenedControl open_control(const sys::File& file) {
  const int error = await_control(file);
  return error == 0 ? map_control(file) : OpenedControl{.error = error};
}

// Returns whether that rank had joined before.
bool note_rank(format::Control& control, const Launch& launch) {
  const uint32_t rank = launch.rank - 1;
  if (launch.is_inherited || rank >= 8 * sizeof control.ranks_seen) return false;
  const uint32_t bit = 1U << (rank % 32);
  return (__atomic_fetch_or(&control.ranks_seen[rank / 32], bit, __ATOMIC_SEQ_CST) & bit) != 0;
}

void note_joining(OpenedControl& opened, const Launch& launch, const char* live,
                  const sys::File& file) {
  // Rank 0 may end before rank 3 starts, but one rank that comes twice is a second run.
  const bool is_same_run = launch.job == opened.control->job && !note_rank(*opened.control, launch);
  opened.holds_finished_run =
      !is_same_run && load(opened.control->reserved_bytes) != 0 && !has_live_member(live, file);
}

template <class Fill>
OpenedControl join_in(const char* live, const Launch& launch, Fill fill) {
  const PathIn path(live, format::kControlName);
  const sys::File new_file(path.c_str(), O_RDWR | O_CREAT | O_EXCL);
  if (new_file.error() == 0) {
    while (hold_lock(new_file, kMemberLock) == EAGAIN) sleep_a_millisecond();
    OpenedControl opened = create_control(new_file, fill);
    if (opened.error != 0) remove_file(path.c_str());
    if (opened.error == 0) note_joining(opened, launch, live, new_file);
    return opened;
  }
  if (new_file.error() != EEXIST) return {.error = new_file.error()};

  const sys::File file(path.c_str(), O_RDWR | O_NOFOLLOW);
  if (hold_lock(file, kMemberLock) == EAGAIN) return {.error = EAGAIN};
  OpenedControl opened = open_control(file);
  if (opened.error != 0) return opened;
  if (is_retired(*opened.control)) {
    close_control(opened.control);
    return {.error = EAGAIN};
  }
  note_joining(opened, launch, live, file);
  return opened;
}

// One that nobody maps. The result has no `control`.
OpenedControl write_home_control(const char* directory, uint64_t job, uint64_t max_size) {
  const PathIn path(directory, format::kControlName);
  sys::File file(path.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  if (file.error() == EEXIST) return {.error = await_control({path.c_str(), O_RDWR | O_NOFOLLOW})};
  if (file.error() != 0) return {.error = file.error()};
  static constinit format::Control control{};
  fill_new_control(control, job, max_size);
  control.file.magic = format::kControlMagic;
  int error = size_control(file);
  if (error == 0) error = write_at(file, &control, sizeof control, 0);
  if (error == 0) error = file.close();
  if (error != 0) remove_file(path.c_str());
  return {.created = true, .error = error};
}

OpenedControl join_away_from_home(const char* directory, const Launch& launch, uint64_t max_size,
                                  text::Path& live) {
  const OpenedControl home = write_home_control(directory, launch.job, max_size);
  if (home.error != 0) return home;
  const auto fill = [&](format::Control& control) {
    if (!continue_from_home(directory, live.c_str(), control)) return false;
    // Another machine or container may have the same pids and serials.
    if (!home.created) control.id = random_id();
    return true;
  };
  // The last member of a moment ago may be removing the directory.
  constexpr int kMostMilliseconds = 30'000;
  OpenedControl opened;
  for (int waited_ms = 0; waited_ms < kMostMilliseconds; ++waited_ms) {
    opened = {.error = make_live_directory(directory, live)};
    if (opened.error == 0) opened = join_in(live.c_str(), launch, fill);
    if (opened.error != EAGAIN && opened.error != ENOENT) break;
    sleep_a_millisecond();
  }
  opened.created = home.created;
  return opened;
}

// Returns 0 or an error number.
int append_working_directory(text::Path& path) {
  char name[sizeof path];
  long length = sys::call(SYS_getcwd, name, sizeof name) - 1;
  if (length == -ERANGE - 1) return ENAMETOOLONG;
  if (length < 0)
    length = sys::call(SYS_readlinkat, AT_FDCWD, "/proc/self/cwd", name, sizeof name - 1);
  if (length < 0) return static_cast<int>(-length);
  name[length] = '\0';
  path << name << (text::equal(name, "/") ? "" : "/");
  return 0;
}

}  // namespace

uint64_t random_id() {
  return scramble(scramble(monotonic_ns() + arch::read_counter()) + sys::tid()) | 1U;
}

int name_recording_directory(const char* requested, const char* program, text::Path& directory) {
  directory.clear();
  if (requested == nullptr || *requested != '/') {
    if (const int error = append_working_directory(directory); error != 0) return error;
  }
  const size_t added = requested != nullptr ? text::length(requested) : kRoomForFileNames;
  if (directory.size() + added + kRoomForFileNames >= text::Path::kCapacity) return ENAMETOOLONG;
  requested != nullptr ? void(directory << requested) : name_default_directory(program, directory);
  return 0;
}

int make_recording_directory(const char* requested, const char* program, text::Path& directory) {
  if (const int error = name_recording_directory(requested, program, directory); error != 0)
    return error;
  if (requested != nullptr) return make_requested_directory(directory);
  make_parents(directory.c_str());
  return make_directory(directory.c_str(), kPrivateDirectory);
}

OpenedControl join_recording(const char* directory, const Launch& launch, uint64_t max_size,
                             text::Path& live) {
  const arch::FileSystemStatus file_system = file_system_of(directory);
  if (file_system.type != 0 ? !can_set_space_aside(file_system)
                            : find_live_directory(directory, live))
    return join_away_from_home(directory, launch, max_size, live);
  live.clear();
  live << directory;
  return join_in(directory, launch, [&](format::Control& control) {
    fill_new_control(control, launch.job, max_size);
    return true;
  });
}

const char* why_not_opened(int error) {
  if (error == EPROTO) return "it holds no recording of this callcap version";
  if (error == ENODEV)
    return "its file system cannot keep mapped files safely, and neither can /dev/shm or /tmp";
  return strerrordesc_np(error);
}

OpenedControl visit_recording(const char* live) {
  return open_control({PathIn(live, format::kControlName).c_str(), O_RDWR | O_NOFOLLOW});
}

void close_control(format::Control* control) { sys::unmap(control, format::kControlFileSize); }

void take_over_finished_run(format::Control& control, const Launch& launch) {
  store(control.level.state, 0);
  store(control.first_switch, FirstSwitch::kNone);
  store(control.mailboxes_used, 0);
  store(control.warned, 0);
  for (uint32_t& ranks : control.ranks_seen) store(ranks, 0);
  note_rank(control, launch);
  store(control.job, launch.job != 0 ? launch.job : random_id());
}

}  // namespace callcap
