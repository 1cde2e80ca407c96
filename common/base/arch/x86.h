// What base/ needs to know of both x86-64 and i386.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace callcap::arch {

inline constexpr size_t kLargestPage = 4096;
constexpr size_t page_size() { return kLargestPage; }

// As ClockSource has it, and as the kernel lists it for as long as it trusts it.
inline constexpr uint32_t kCounterNumber = 1;
inline constexpr const char* kCounterName = "tsc ";
inline uint64_t read_counter() { return __builtin_ia32_rdtsc(); }
// Or the counter may be read before they are done.
inline void await_earlier_instructions() { asm volatile("lfence" ::: "memory"); }

inline uint64_t read_event_counter(uint32_t index) {
  return __builtin_ia32_rdpmc(static_cast<int>(index));
}
inline constexpr const char* kWhyNoEventCounter =
    "programs may not read it; write 1 to /sys/devices/cpu/rdpmc";

template <class T>
bool compare_exchange(T& word, T& expected, T desired) {
  if constexpr (sizeof(T) > sizeof(void*)) {
    // Without vector and x87 registers, GCC would call libatomic.
    bool replaced = false;
    asm volatile("lock cmpxchg8b %1"
                 : "=@ccz"(replaced), "+m"(word), "+A"(expected)
                 : "b"(static_cast<uint32_t>(desired)), "c"(static_cast<uint32_t>(desired >> 32U))
                 : "memory");
    return replaced;
  } else {
    return __atomic_compare_exchange(&word, &expected, &desired, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
  }
}

template <class T>
bool replace_unlocked(T& word, T expected, T desired) {
  bool replaced = false;
  if constexpr (sizeof(T) > sizeof(void*)) {
    asm volatile("cmpxchg8b %1"
                 : "=@ccz"(replaced), "+m"(word), "+A"(expected)
                 : "b"(static_cast<uint32_t>(desired)), "c"(static_cast<uint32_t>(desired >> 32U)));
  } else {
    asm volatile("cmpxchg %3, %1"
                 : "=@ccz"(replaced), "+m"(word), "+a"(expected)
                 : "r"(desired)
                 : "memory");
  }
  return replaced;
}

}  // namespace callcap::arch
