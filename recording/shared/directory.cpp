#include "recording/shared/directory.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/atomics.h"
#include "base/hash.h"
#include "base/sys.h"
#include "recording/shared/clock.h"
#include "recording/shared/liveness.h"
#include "recording/shared/settings.h"

namespace callcap {
namespace {

constexpr int kPrivateDirectory = 0700;
constexpr size_t kRoomForFileNames = 64;

int make_directory(const char* path, int permissions) {
  return static_cast<int>(-sys::call(SYS_mkdirat, AT_FDCWD, path, permissions));
}

void make_parents(const char* path) {
  text::Path parent;
  for (; *path != '\0'; ++path) {
    if (*path == '/' && parent.size() > 0) make_directory(parent.c_str(), 0777);
    parent << *path;
  }
}

int make_default_directory(const char* program, text::Path& directory) {
  directory << kDefaultParentDirectory << '/';
  const char* name = text::after_last(program, '/');
  for (int index = 0; index < 32 && name[index] != '\0'; ++index) {
    const char c = name[index];
    const bool plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    directory << (plain || c == '-' ? c : '_');
  }
  directory << '-' << sys::pid() << '-' << text::Hex{random_id() % 0xf000 + 0x1000};
  make_parents(directory.c_str());
  return make_directory(directory.c_str(), kPrivateDirectory);
}

int make_requested_directory(const char* requested, text::Path& directory) {
  directory << requested;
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

OpenedControl create_control(const sys::File& file, uint64_t job, uint64_t max_size) {
  // Growing a file past the limit would raise SIGXFSZ.
  const uint64_t limit = sys::soft_limit(RLIMIT_FSIZE);
  if (limit < sys::kPageSize) return {.error = EFBIG};
  const uint64_t size = limit < format::kControlFileSize ? limit : format::kControlFileSize;
  if (const long error = sys::call(SYS_ftruncate, file.fd(), size); error != 0) {
    return {.error = static_cast<int>(-error)};
  }
  auto* control = static_cast<format::Control*>(file.map_shared(format::kControlFileSize));
  if (control == nullptr) return {.error = ENOMEM};
  sys::call(SYS_madvise, control, format::kControlFileSize, MADV_RANDOM);
  if (!sys::reserve_pages(reinterpret_cast<char*>(control), sys::kPageSize)) {
    close_control(control);
    return {.error = ENOSPC};
  }
  control->file.version = format::kControlVersion;
  control->file.size = sizeof *control;
  control->id = random_id();
  control->job = job != 0 ? job : control->id;
  control->max_size = max_size;
  control->clock = best_clock_source();
  store(control->file.magic, format::kControlMagic);
  return {.control = control, .created = true};
}

// Its owner could make this process follow bad pointers.
bool is_ours(const sys::File& file) {
  struct statx status;
  if (sys::call(SYS_statx, file.fd(), "", AT_EMPTY_PATH, STATX_UID, &status) != 0) return false;
  return status.stx_uid == static_cast<uint32_t>(sys::call(arch::kGeteuidCall));
}

OpenedControl map_control(const sys::File& file) {
  if (file.error() != 0) return {.error = file.error()};
  if (!is_ours(file)) return {.error = EACCES};
  // Its creator may still be setting it up.
  format::FileHeader header{};
  for (int waited_ms = 0; waited_ms < 1000; ++waited_ms) {
    file.read_at_start(&header, sizeof header);
    if (header.magic != 0) break;
    const long millisecond[2] = {0, 1'000'000};
    sys::call(SYS_nanosleep, millisecond, 0);
  }
  if (header.magic != format::kControlMagic || header.version != format::kControlVersion) {
    return {.error = EPROTO};
  }
  auto* control = static_cast<format::Control*>(file.map_shared(format::kControlFileSize));
  return {.control = control, .error = control == nullptr ? ENOMEM : 0};
}

// Returns whether that rank had joined before.
bool note_rank(format::Control& control, const Launch& launch) {
  const uint32_t rank = launch.rank - 1;
  if (launch.is_inherited || rank >= 8 * sizeof control.ranks_seen) return false;
  const uint32_t bit = 1U << (rank % 32);
  return (__atomic_fetch_or(&control.ranks_seen[rank / 32], bit, __ATOMIC_SEQ_CST) & bit) != 0;
}

}  // namespace

uint64_t random_id() {
  return scramble(scramble(monotonic_ns() + __builtin_ia32_rdtsc()) + sys::tid()) | 1U;
}

int make_recording_directory(const char* requested, const char* program, text::Path& directory) {
  directory.clear();
  if (requested == nullptr || *requested != '/') {
    char working_directory[sizeof directory];
    const long result = sys::call(SYS_getcwd, working_directory, sizeof working_directory);
    if (result < 0) return result == -ERANGE ? ENAMETOOLONG : static_cast<int>(-result);
    directory << working_directory << (text::equal(working_directory, "/") ? "" : "/");
  }
  const size_t added = requested != nullptr ? text::length(requested) : kRoomForFileNames;
  if (directory.size() + added + kRoomForFileNames >= text::Path::kCapacity) return ENAMETOOLONG;
  return requested != nullptr ? make_requested_directory(requested, directory)
                              : make_default_directory(program, directory);
}

OpenedControl join_recording(const char* directory, const Launch& launch, uint64_t max_size) {
  text::Path path;
  path << directory << '/' << format::kControlName;
  const sys::File new_file(path.c_str(), O_RDWR | O_CREAT | O_EXCL);
  if (new_file.error() == 0) {
    hold_lock(new_file, kMemberLock);
    const OpenedControl opened = create_control(new_file, launch.job, max_size);
    if (opened.error != 0) sys::call(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
    if (opened.error == 0) note_rank(*opened.control, launch);
    return opened;
  }
  if (new_file.error() != EEXIST) return {.error = new_file.error()};

  const sys::File file(path.c_str(), O_RDWR | O_NOFOLLOW);
  hold_lock(file, kMemberLock);
  OpenedControl opened = map_control(file);
  if (opened.error != 0) return opened;
  // Rank 0 may end before rank 3 starts, but one rank that comes twice is a second run.
  const bool is_same_run = launch.job == opened.control->job && !note_rank(*opened.control, launch);
  opened.holds_finished_run = !is_same_run && load(opened.control->reserved_bytes) != 0 &&
                              !has_live_member(directory, file);
  return opened;
}

OpenedControl visit_recording(const char* directory) {
  text::Path path;
  path << directory << '/' << format::kControlName;
  return map_control(sys::File(path.c_str(), O_RDWR | O_NOFOLLOW));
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
