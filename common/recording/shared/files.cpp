#include "common/recording/shared/files.h"

#include <linux/magic.h>
#include <sys/stat.h>

namespace callcap {

uint32_t owner_of(const sys::File& file) {
  arch::FileStatus status;
  if (sys::call(arch::kStatCall, file.fd(), "", &status, AT_EMPTY_PATH) == 0) return status.owner;
  struct statx extended;
  return file.error() == 0 &&
                 sys::call(SYS_statx, file.fd(), "", AT_EMPTY_PATH, STATX_UID, &extended) == 0
             ? extended.stx_uid
             : kUnknownOwner;
}

bool is_ours(const sys::File& file) {
  const long user = sys::call(arch::kGeteuidCall);
  const bool is_refused = user < 0 && user > -4096;
  const uint32_t owner = owner_of(file);
  return owner != kUnknownOwner &&
         owner == (is_refused ? owner_of({"/proc/self", O_PATH}) : static_cast<uint32_t>(user));
}

int lengthen(const sys::File& file, size_t size) {
  return sys::call(SYS_ftruncate, file.fd(), size) == 0 ? 0 : write_at(file, "", 1, size - 1);
}

int write_at(const sys::File& file, const void* bytes, size_t size, size_t offset) {
  for (size_t done = 0; done < size;) {
    const long count = sys::call(SYS_pwrite64, file.fd(), static_cast<const char*>(bytes) + done,
                                 size - done, offset + done, 0);
    if (count <= 0) return count < 0 ? static_cast<int>(-count) : ENOSPC;
    done += static_cast<size_t>(count);
  }
  return 0;
}

int make_directory(const char* path, int permissions) {
  if (sys::File(path, O_PATH | O_DIRECTORY).error() == 0) return EEXIST;
  return static_cast<int>(-sys::call(SYS_mkdirat, AT_FDCWD, path, permissions));
}

void remove_file(const char* path) { sys::call(SYS_unlinkat, AT_FDCWD, path, 0); }

void sleep_a_millisecond() {
  const long millisecond[2] = {0, 1'000'000};
  sys::call(SYS_nanosleep, millisecond, 0);
}

arch::FileSystemStatus file_system_of(const char* directory) {
  arch::FileSystemStatus status;
  status.type = status.block_size = 0;
  status.blocks = status.available_blocks = status.inodes = 0;
  arch::file_system_status(sys::File(directory, O_PATH | O_DIRECTORY).fd(), status,
                           [](auto... words) { return sys::call(words...); });
  return status;
}

bool can_set_space_aside(const arch::FileSystemStatus& file_system) {
  switch (static_cast<uint32_t>(file_system.type)) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
      return true;
    case OVERLAYFS_SUPER_MAGIC:
      // It passes on the numbers of its upper layer, and Btrfs counts no inodes.
      return file_system.inodes != 0;
    default:
      return false;
  }
}

}  // namespace callcap
