// See arch.h.
#pragma once

#include "common/abi/arch/aarch64_hooks.h"
#include "common/base/arch/aarch64.h"
#include "runtime/arch/call.h"

namespace callcap::arch {

static_assert(kLargestPage == abi::aarch64::kLargestPage);

inline constexpr bool kThunksTimeCalls = false;

// From the two words that the enter thunk passes.
inline Call call_from(uintptr_t first, uintptr_t second) {
  return {reinterpret_cast<const char*>(first), second};
}

inline int kind_of_vector_state() { return has_sve() ? 1 : 0; }

// Registers go by their numbers in DWARF.
inline constexpr unsigned kFramePointer = 29;
inline constexpr unsigned kReturnAddress = 30;
inline constexpr unsigned kStackPointer = 31;
inline constexpr unsigned kProgramCounter = 32;
inline constexpr unsigned kCalleeSaved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};

struct Registers {
  uintptr_t values[kProgramCounter + 1];

  [[nodiscard]] uintptr_t stack() const { return values[kStackPointer]; }
  [[nodiscard]] const uint8_t* pc() const {
    return reinterpret_cast<const uint8_t*>(values[kProgramCounter]);
  }
};

// Those that a walk from the calling function needs.
[[gnu::always_inline]] inline void read_registers(Registers& registers) {
  register uintptr_t* values asm("x16") = registers.values;
  asm volatile(
      "stp x19, x20, [%0, #152]; stp x21, x22, [%0, #168]; stp x23, x24, [%0, #184]\n"
      "stp x25, x26, [%0, #200]; stp x27, x28, [%0, #216]; stp x29, x30, [%0, #232]\n"
      "mov x17, sp; str x17, [%0, #248]; adr x17, .; str x17, [%0, #256]"
      :
      : "r"(values)
      : "x17", "memory");
}

// A return address may be signed. The instruction is `xpaclri`, which older processors skip.
inline uintptr_t code_address_in(uintptr_t return_address) {
  register uintptr_t address asm("x30") = return_address;
  asm("hint #7" : "+r"(address));
  return address;
}

// False where `address` follows a return or padding, as one does that was put on a stack by hand.
inline bool may_follow_call(const uint8_t* address) {
  using namespace abi::aarch64;
  return is_direct_call(instruction_at(address, -1)) ||
         is_call_by_register(instruction_at(address, -1));
}

// By the first eight bytes of the code that a signal handler returns to.
inline bool returns_from_signal(uint64_t code) { return code == 0xd4000001d2801168; }

// Reads those of the code that a signal has interrupted. `stack` is the stack pointer after the
// handler's return, where the kernel's struct rt_sigframe lies.
template <class Read>
bool read_interrupted_registers(uint64_t /*code*/, uintptr_t stack, Registers& registers,
                                Read read) {
  constexpr uintptr_t kFirstRegister = 312;
  for (unsigned number = 0; number <= kProgramCounter; ++number) {
    if (!read(stack + kFirstRegister + number * sizeof stack, registers.values[number]))
      return false;
  }
  return true;
}

inline constexpr int kSizeOfDirectCall = abi::aarch64::kInstructionSize;

// What the instruction before `return_address` may call, or null if that is no direct call.
inline const uint8_t* direct_callee_before(const uint8_t* return_address) {
  using namespace abi::aarch64;
  const uint8_t* call = return_address - kSizeOfDirectCall;
  return is_direct_call(instruction_at(call)) ? call + distance_of_call(instruction_at(call))
                                              : nullptr;
}

// Null unless that is the code of a plain body.
inline const uint8_t* hooked_body_of(const uint8_t* begin, const uint8_t* end) {
  const int32_t distance = abi::aarch64::distance_to_hooked_body(begin, end);
  return distance != 0 ? begin + distance : nullptr;
}

using abi::aarch64::next_hook;

}  // namespace callcap::arch
