// What base/ needs to know of i386.
#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>

#include "common/base/arch/x86.h"  // IWYU pragma: export

namespace callcap::arch {

inline constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_I386;
inline constexpr long kMmapCall = SYS_mmap2;
inline constexpr long kGeteuidCall = SYS_geteuid32;
inline constexpr long kGetresuidCall = SYS_getresuid32;
inline constexpr long kFcntlCall = SYS_fcntl64;
inline constexpr long kStatCall = SYS_fstatat64;

// An address that the kernel comes to last: below a position-independent program, or else far
// enough above the program for its heap.
constexpr uintptr_t far_address(uintptr_t program, uint64_t /*random*/) {
  return program > 0x5000'0000 ? 0x0a31'0000 : 0x4031'0000;
}

// The kernel's struct stat64.
struct FileStatus {
  uint32_t before[4];
  uint32_t mode, links, owner;
  char rest[68];
};

// Not inline assembly, because the sixth argument goes in %ebp, which may be the frame pointer.
extern "C" [[gnu::visibility("hidden")]] long callcap_system_call(long number,
                                                                  const long* arguments);
inline long system_call(long number, const long (&arguments)[5]) {
  return callcap_system_call(number, arguments);
}

// The kernel's struct statfs64, and the call that fills it.
struct FileSystemStatus {
  long type, block_size;
  uint64_t blocks, free_blocks, available_blocks, inodes;
  char rest[44];
};
template <class Call>
long file_system_status(int fd, FileSystemStatus& status, Call call) {
  return call(SYS_fstatfs64, fd, sizeof status, &status);
}

inline void add_to_memory(uint64_t& word, uint64_t amount) {
  auto* halves = reinterpret_cast<uint32_t*>(&word);
  asm volatile("addl %2, %0; adcl %3, %1"
               : "+m"(halves[0]), "+m"(halves[1])
               : "ir"(static_cast<uint32_t>(amount)), "ir"(static_cast<uint32_t>(amount >> 32U))
               : "cc");
}

}  // namespace callcap::arch
