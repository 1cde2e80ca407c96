// See arch.h.
#pragma once

#include <cpuid.h>

#include "common/abi/arch/x86_hooks.h"
#include "common/base/arch/x86.h"
#include "runtime/arch/call.h"

namespace callcap::arch {

static_assert(kLargestPage == abi::x86::kLargestPage);

// Whether they do what nearly every call in mode exact needs.
inline constexpr bool kThunksTimeCalls = sizeof(void*) == 8;

// From the two words that the enter thunk passes.
inline Call call_from(uintptr_t /*first*/, uintptr_t second) {
  return {*reinterpret_cast<const char* const*>(second), second + sizeof second};
}

// Whether there is XSAVE. Asked once, because cpuid traps to the hypervisor in a virtual machine.
inline int kind_of_vector_state() {
  static constinit int answer = -1;
  if (__atomic_load_n(&answer, __ATOMIC_RELAXED) < 0) {
    unsigned registers[4];
    __cpuid(1, registers[0], registers[1], registers[2], registers[3]);
    __atomic_store_n(&answer, (registers[2] & bit_OSXSAVE) != 0 ? 1 : 0, __ATOMIC_RELAXED);
  }
  return __atomic_load_n(&answer, __ATOMIC_RELAXED);
}

// Registers go by their numbers in DWARF.
#ifdef __x86_64__
inline constexpr unsigned kFramePointer = 6;
inline constexpr unsigned kStackPointer = 7;
inline constexpr unsigned kProgramCounter = 16;
inline constexpr unsigned kCalleeSaved[] = {3, 6, 12, 13, 14, 15};
#else
inline constexpr unsigned kFramePointer = 5;
inline constexpr unsigned kStackPointer = 4;
inline constexpr unsigned kProgramCounter = 8;
inline constexpr unsigned kCalleeSaved[] = {3, 5, 6, 7};
#endif
inline constexpr unsigned kReturnAddress = kProgramCounter;

struct Registers {
  uintptr_t values[kProgramCounter + 1];

  [[nodiscard]] uintptr_t stack() const { return values[kStackPointer]; }
  [[nodiscard]] const uint8_t* pc() const {
    return reinterpret_cast<const uint8_t*>(values[kProgramCounter]);
  }
};

[[gnu::noinline]] inline uintptr_t place_of_call() {
  asm volatile("");
  return reinterpret_cast<uintptr_t>(__builtin_return_address(0));
}

// Those that a walk from the calling function needs.
[[gnu::always_inline]] inline void read_registers(Registers& registers) {
  registers.values[kProgramCounter] = place_of_call();
#ifdef __x86_64__
  asm volatile(
      "mov %%rbx, 24(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0); mov %%r12, 96(%0)\n"
      "mov %%r13, 104(%0); mov %%r14, 112(%0); mov %%r15, 120(%0)"
#else
  asm volatile(
      "mov %%ebx, 12(%0); mov %%esp, 16(%0); mov %%ebp, 20(%0); mov %%esi, 24(%0)\n"
      "mov %%edi, 28(%0)"
#endif
      :
      : "c"(registers.values)
      : "memory");
}

inline uintptr_t code_address_in(uintptr_t return_address) { return return_address; }

// False where `address` follows a return or padding, as one does that was put on a stack by hand.
inline bool may_follow_call(const uint8_t* address) {
  return address[-1] == 0 || address[-1] == 0xff || address[-2] == 0xff || address[-3] == 0xff ||
         address[-5] == 0xe8;
}

// By the first eight bytes of the code that a signal handler returns to.
inline bool returns_from_signal(uint64_t code) {
  if (sizeof(void*) == 8) return code == 0x0f0000000fc0c748;
  return code == 0x80cd00000077b858 || code << 8U == 0x80cd000000adb800;
}

// Reads those of the code that a signal has interrupted. `code` is as above, and `stack` is the
// stack pointer that goes with it.
template <class Read>
bool read_interrupted_registers(uint64_t code, uintptr_t stack, Registers& registers, Read read) {
#ifdef __x86_64__
  constexpr uint8_t kPlaces[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
  const uintptr_t saved = stack + 40;
  static_cast<void>(code);
#else
  constexpr uint8_t kPlaces[] = {11, 10, 9, 8, 7, 6, 5, 4, 14};
  const uintptr_t saved = stack + (code % 256 == 0x58 ? 4 : 160);
#endif
  for (unsigned number = 0; number <= kProgramCounter; ++number) {
    if (!read(saved + kPlaces[number] * sizeof saved, registers.values[number])) return false;
  }
  return true;
}

inline constexpr int kSizeOfDirectCall = 5;

// What the instruction before `return_address` may call, or null if that is no direct call.
inline const uint8_t* direct_callee_before(const uint8_t* return_address) {
  const uint8_t* at = return_address - kSizeOfDirectCall;
  const auto distance =
      static_cast<int32_t>(at[1] | at[2] << 8U | at[3] << 16U | uint32_t{at[4]} << 24U);
  return at[0] == 0xe8 ? return_address + distance : nullptr;
}

// Null unless that is the code of a plain body.
inline const uint8_t* hooked_body_of(const uint8_t* begin, const uint8_t* end) {
  const int32_t distance = abi::x86::distance_to_hooked_body(begin, end, sizeof(void*) == 8);
  return distance != 0 ? begin + distance : nullptr;
}

// Finds the next entry hook. Returns its abi::key_of, or 0 at the end.
inline uint32_t next_hook(const uint8_t*& code, const uint8_t* end) {
  return abi::x86::next_hook(code, end, sizeof(void*) == 8);
}

}  // namespace callcap::arch
