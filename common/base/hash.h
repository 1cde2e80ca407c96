#pragma once

#include <cstdint>

namespace callcap {

// A bijection that spreads every input bit over the result.
constexpr uint64_t scramble(uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) value = (value ^ (value >> 32U)) * kGoldenRatio;
  return value ^ (value >> 32U);
}

constexpr uint64_t hash_text(const char* text, uint64_t seed) {
  for (; *text != '\0'; ++text) seed = scramble(seed + static_cast<unsigned char>(*text));
  return seed;
}

}  // namespace callcap
