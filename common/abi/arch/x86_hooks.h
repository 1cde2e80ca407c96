// Recognises an entry hook in the machine code of x86-64 or i386. plugin/target writes them.
#pragma once

#include <cstdint>

namespace callcap::abi::x86 {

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
