// Recognises entry hooks, gates and calls in the machine code of AArch64. plugin/target writes the
// first two.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::abi::aarch64 {

// A standby build's flag has a page of this size to itself.
inline constexpr size_t kLargestPage = 64 << 10;

inline constexpr ptrdiff_t kInstructionSize = 4;

inline uint32_t instruction_at(const uint8_t* code, ptrdiff_t index = 0) {
  const uint8_t* at = code + index * kInstructionSize;
  return at[0] | at[1] << 8U | at[2] << 16U | uint32_t{at[3]} << 24U;
}

// A function may use x16 and x17 at its start. The distances to the flag and to the other body
// follow, both from where the first lies.
inline constexpr uint32_t kGate[] = {
    0xd503245f,  // bti c
    0x100000f1,  // adr x17, the distances
    0xb9800230,  // ldrsw x16, [x17]
    0x38706a30,  // ldrb w16, [x17, x16]
    0x350000d0,  // cbnz w16, past the distances
    0xb9800630,  // ldrsw x16, [x17, #4]
    0x8b100230,  // add x16, x17, x16
    0xd61f0200,  // br x16
};
inline constexpr unsigned kPlaceOfCondition = 4;
inline constexpr uint32_t kJumpsIfNotZero = 0x340000d0;  // cbz in place of that cbnz
inline constexpr ptrdiff_t kGateSize = sizeof kGate + 8;

// From the start of a plain body to its hooked one. 0 for any other function.
inline int32_t distance_to_hooked_body(const uint8_t* begin, const uint8_t* end) {
  if (end - begin < kGateSize) return 0;
  for (const uint32_t instruction : kGate) {
    if (instruction_at(begin) != instruction) return 0;
    begin += kInstructionSize;
  }
  return static_cast<int32_t>(instruction_at(begin, 1) + sizeof kGate);
}

// An entry hook makes its key by `movz` and `movk`, multiplies, and loads its cell by `ldxr`.
inline constexpr ptrdiff_t kInstructionsBeforeKey = 3;
inline constexpr ptrdiff_t kInstructionsFromKey = 11;

// Finds the next, and leaves `code` just after its `movz`. Returns its abi::key_of, or 0 at the
// end.
inline uint32_t next_hook(const uint8_t*& code, const uint8_t* end) {
  for (; end - code >= kInstructionsFromKey * kInstructionSize; code += kInstructionSize) {
    const uint32_t low = instruction_at(code);
    const uint32_t high = instruction_at(code, 1);
    if (low >> 21U != 0x294 || high >> 21U != 0x395 ||
        (instruction_at(code, 2) & 0xffe0fc00) != 0x1b007c00 ||
        (instruction_at(code, 6) & 0xfffffc00) != 0xc85f7c00)
      continue;
    code += kInstructionSize;
    return (low >> 5U & 0xffffU) | high >> 5U << 16U;
  }
  return 0;
}

constexpr bool is_direct_call(uint32_t instruction) { return instruction >> 26U == 0x25; }
// `blr`, also with authentication.
constexpr bool is_call_by_register(uint32_t instruction) {
  return (instruction & 0xfefff000) == 0xd63f0000;
}
// From the instruction itself.
constexpr int32_t distance_of_call(uint32_t instruction) {
  return static_cast<int32_t>(instruction << 6U) >> 4U;
}

}  // namespace callcap::abi::aarch64
