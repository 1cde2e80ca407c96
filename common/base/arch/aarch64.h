// What base/ needs to know of AArch64.
#pragma once

#include <linux/audit.h>
#include <sys/auxv.h>

#include <cstddef>
#include <cstdint>

#include "common/base/arch/linux64.h"  // IWYU pragma: export

namespace callcap::arch {

inline constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_AARCH64;

// Asks libc only once.
template <unsigned long Type>
unsigned long told_by_kernel() {
  static constinit unsigned long known = 0;
  if (__atomic_load_n(&known, __ATOMIC_RELAXED) == 0)
    __atomic_store_n(&known, getauxval(Type), __ATOMIC_RELAXED);
  return __atomic_load_n(&known, __ATOMIC_RELAXED);
}

inline constexpr size_t kLargestPage = 64 << 10;
inline size_t page_size() { return told_by_kernel<AT_PAGESZ>(); }
inline bool has_sve() { return (told_by_kernel<AT_HWCAP>() & HWCAP_SVE) != 0; }

// An address that the kernel comes to last. It has 39 to 48 bits, as the stack's tells.
inline uintptr_t far_address(uintptr_t /*program*/, uint64_t random) {
  const auto stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const uintptr_t sixteenth = uintptr_t{1} << (60 - __builtin_clzl(stack));
  return 6 * sixteenth + random % sixteenth;
}

// The kernel's struct stat.
struct FileStatus {
  uint64_t device, inode;
  uint32_t mode, links, owner;
  char rest[100];
};

// The kernel clears what SVE adds to the vector registers. The runtime has this to keep it.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] long callcap_system_call_keeping_sve(
    long number, const long* arguments);

inline long system_call(long number, const long (&arguments)[5]) {
  if (callcap_system_call_keeping_sve != nullptr && has_sve())
    return callcap_system_call_keeping_sve(number, arguments);
  register long call asm("x8") = number;
  register long first asm("x0") = arguments[0];
  register long second asm("x1") = arguments[1];
  register long third asm("x2") = arguments[2];
  register long fourth asm("x3") = arguments[3];
  register long fifth asm("x4") = arguments[4];
  register long sixth asm("x5") = 0;
  asm volatile("svc #0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "memory");
  return first;
}

// As ClockSource has it, and as the kernel lists it.
inline constexpr uint32_t kCounterNumber = 2;
inline constexpr const char* kCounterName = "arch_sys_counter ";
inline uint64_t read_counter() {
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}
// Or the counter may be read before they are done.
inline void await_earlier_instructions() { asm volatile("isb" ::: "memory"); }

// The kernel lets a program read them only if it asks to, and callcap does not.
inline uint64_t read_event_counter(uint32_t /*index*/) { return 0; }
inline constexpr const char* kWhyNoEventCounter =
    "callcap reads no hardware counters on AArch64; use `perf stat`";

template <class T>
bool compare_exchange(T& word, T& expected, T desired) {
  return __atomic_compare_exchange(&word, &expected, &desired, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST);
}

// A signal can come between a load and a store, so these two need exclusive ones.
template <class T>
bool replace_unlocked(T& word, T expected, T desired) {
  return __atomic_compare_exchange(&word, &expected, &desired, false, __ATOMIC_RELEASE,
                                   __ATOMIC_RELAXED);
}

inline void add_to_memory(uint64_t& word, uint64_t amount) {
  __atomic_fetch_add(&word, amount, __ATOMIC_RELAXED);
}

}  // namespace callcap::arch
