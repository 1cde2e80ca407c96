#include "common/recording/shared/liveness.h"

#include "common/recording/shared/members.h"
#include "common/recording/shared/process_view.h"
#include "common/recording/shared/tasks.h"

namespace callcap {
namespace {

// Returns the kind of lock that is in the way, for F_OFD_GETLK, or a negative error number.
long lock_call(const sys::File& file, int command, short type, uint32_t byte, uint32_t count = 1) {
  struct flock64 lock = {
      .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = count, .l_pid = 0};
  const long result = sys::call(arch::kFcntlCall, file.fd(), command, &lock);
  return result < 0 ? result : lock.l_type;
}

}  // namespace

int hold_lock(const sys::File& file, uint32_t lock) {
  const long result = lock_call(file, F_OFD_SETLK, F_RDLCK, lock);
  return result < 0 ? static_cast<int>(-result) : 0;
}

int hold_lock_alone(const sys::File& file, uint32_t lock) {
  const long result = lock_call(file, F_OFD_SETLK, F_WRLCK, lock);
  return result < 0 ? static_cast<int>(-result) : 0;
}

bool is_locked(const sys::File& file, uint32_t lock) {
  return lock_call(file, F_OFD_GETLK, F_WRLCK, lock) == F_RDLCK;
}

bool lock_for_life(const char* path, const sys::File& file) {
  {
    // Opened anew, because a forked child keeps the main mapping and must not keep the lock.
    const sys::File holder(path, O_RDONLY | O_NOFOLLOW);
    if (hold_lock(holder, kMemberLock) != 0) return false;
    void* page = sys::map(sys::page_size(), PROT_NONE, MAP_SHARED, holder.fd());
    if (page != nullptr && sys::call(SYS_madvise, page, sys::page_size(), MADV_DONTFORK) != 0)
      sys::unmap(page, sys::page_size());
  }
  return is_locked(file, kMemberLock);
}

bool is_running(const char* directory, const ProcessFileName& name) {
  text::Path path;
  name.write_path(directory, path);
  const sys::File file(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (is_locked(file, kMemberLock)) return true;
  const format::Identity identity = read_identity(file);
  if (identity.holds_lock != 0) return false;

  const uint32_t pid = visible_pid(name.pid, identity);
  const Mappings mappings = pid != 0 ? find_mappings(pid, name.pid, name.recording_id) : Mappings{};
  return mappings.are_hidden ? identity.start_time != 0 && start_time_of(pid) == identity.start_time
                             : mappings.own_serial == name.serial;
}

bool has_live_member(const char* directory, const sys::File& control) {
  if (is_locked(control, kMemberLock)) return true;
  DirectoryReader files(directory);
  for (ProcessFileName name; files.next_process_file(name);) {
    if (is_running(directory, name)) return true;
  }
  return false;
}

bool has_live_member(const char* directory) {
  return has_live_member(directory, open_control_file(directory));
}

bool is_sampler_running(const char* directory, uint32_t sampler_pid) {
  return is_locked(open_control_file(directory), sampler_lock(sampler_pid));
}

bool has_sampler(const sys::File& control) {
  return lock_call(control, F_OFD_GETLK, F_WRLCK, sampler_lock(0), kMoverLock - 1) == F_RDLCK;
}

sys::File open_control_file(const char* directory) {
  text::Path path;
  path << directory << '/' << format::kControlName;
  return {path.c_str(), O_RDONLY | O_NONBLOCK};
}

}  // namespace callcap
