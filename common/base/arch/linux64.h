// The system calls that are alike on all 64-bit processors.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace callcap::arch {

inline constexpr long kMmapCall = SYS_mmap;
inline constexpr long kGeteuidCall = SYS_geteuid;
inline constexpr long kGetresuidCall = SYS_getresuid;
inline constexpr long kFcntlCall = SYS_fcntl;
inline constexpr long kStatCall = SYS_newfstatat;

// The kernel's struct statfs, and the call that fills it.
struct FileSystemStatus {
  long type, block_size;
  uint64_t blocks, free_blocks, available_blocks, inodes;
  char rest[72];
};
template <class Call>
long file_system_status(int fd, FileSystemStatus& status, Call call) {
  return call(SYS_fstatfs, fd, &status);
}

}  // namespace callcap::arch
