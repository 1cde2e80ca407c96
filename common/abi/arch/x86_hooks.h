// Recognises entry hooks and gates in the machine code of x86-64 or i386. plugin/target writes
// them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::abi::x86 {

// A standby build's flag has a page of this size to itself.
inline constexpr size_t kLargestPage = 4096;

inline constexpr uint8_t kBranchTarget64[] = {0xf3, 0x0f, 0x1e, 0xfa};  // endbr64
inline constexpr uint8_t kBranchTarget32[] = {0xf3, 0x0f, 0x1e, 0xfb};

// A gate is the first bytes, the distance to the flag, the second bytes, a condition, and the
// distance to the other body. On x86-64 that is `cmpb $0, flag(%rip)` and a jump. On i386 it
// borrows %eax to find its own address.
struct Gate {
  uint8_t first[9];
  uint8_t first_size;
  uint8_t flag_origin;  // The offset from which the flag's distance counts.
  uint8_t second[3];
  uint8_t second_size;

  [[nodiscard]] constexpr unsigned size() const { return first_size + second_size + 9; }
};
inline constexpr Gate kGate64{{0x80, 0x3d}, 2, 7, {0, 0x0f}, 2};
inline constexpr Gate kGate32{{0x50, 0xe8, 0, 0, 0, 0, 0x58, 0x80, 0xb8}, 9, 6, {0, 0x58, 0x0f}, 3};
inline constexpr uint8_t kIfZero = 0x84;
inline constexpr uint8_t kIfNotZero = 0x85;

// From the start of a plain body to its hooked one. 0 for any other function.
inline int32_t distance_to_hooked_body(const uint8_t* begin, const uint8_t* end, bool is_64_bit) {
  const uint8_t* at = begin;
  const auto skip = [&](const uint8_t* bytes, unsigned size) {
    for (unsigned index = 0; index < size; ++index) {
      if (at[index] != bytes[index]) return false;
    }
    at += size;
    return true;
  };
  const Gate& gate = is_64_bit ? kGate64 : kGate32;
  if (end - at >= 4) skip(is_64_bit ? kBranchTarget64 : kBranchTarget32, 4);
  if (end - at < static_cast<int>(gate.size()) || !skip(gate.first, gate.first_size)) return 0;
  at += 4;
  if (!skip(gate.second, gate.second_size) || *at != kIfZero) return 0;
  return static_cast<int32_t>((at[1] | at[2] << 8U | at[3] << 16U | uint32_t{at[4]} << 24U) +
                              (at + 5 - begin));
}

// Finds the next by its `imul $key, 8(cursor)`, which a `lea` or a `cmp` follows, and leaves `code`
// just after that opcode. Returns its abi::key_of, or 0 at the end.
inline uint32_t next_hook(const uint8_t*& code, const uint8_t* end, bool is_64_bit) {
  constexpr int kLongest = 10;
  for (; end - code > kLongest; ++code) {
    if (code[0] != 0x69 || code[1] >> 6U != 1) continue;
    const uint8_t* rest = code + (code[1] % 8 == 4 ? 3 : 2);
    const bool goes_on = is_64_bit ? rest[5] >> 3U == 9 && rest[6] == 0x8d : rest[5] == 0x39;
    if (rest[0] != 8 || rest[1] % 2 == 0 || !goes_on) continue;
    ++code;
    return rest[1] | rest[2] << 8U | rest[3] << 16U | uint32_t{rest[4]} << 24U;
  }
  return 0;
}

}  // namespace callcap::abi::x86
