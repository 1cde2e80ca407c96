// What base/ needs to know of x86-64.
#pragma once

#include <linux/audit.h>

#include "common/base/arch/linux64.h"  // IWYU pragma: export
#include "common/base/arch/x86.h"      // IWYU pragma: export

namespace callcap::arch {

inline constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_X86_64;

// An address that the kernel comes to last, whether it hands them out upwards or downwards.
constexpr uintptr_t far_address(uintptr_t /*program*/, uint64_t random) {
  return 0x3100'0000'0000 + (random & 0x7ff'ffff'f000);
}

// The kernel's struct stat.
struct FileStatus {
  uint64_t device, inode, links;
  uint32_t mode, owner;
  char rest[112];
};

inline long system_call(long number, const long (&arguments)[5]) {
  register long fourth asm("r10") = arguments[3];
  register long fifth asm("r8") = arguments[4];
  register long sixth asm("r9") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth),
                 "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

inline void add_to_memory(uint64_t& word, uint64_t amount) {
  asm volatile("addq %1, %0" : "+m"(word) : "er"(amount) : "cc");
}

}  // namespace callcap::arch
