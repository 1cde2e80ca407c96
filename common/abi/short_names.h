// A template's qualified name repeats the same types over and over, and would outweigh its code. So
// a descriptor holds it with each repeat replaced by a reference, in which no byte is 0.
#pragma once

#include <cstddef>

namespace callcap::abi {

// Then three digits: two for how far back the repeated text starts, and one for its length.
inline constexpr char kRepeat = '\1';
inline constexpr size_t kDigitBase = 255;  // A digit is written as its value plus 1.
inline constexpr size_t kShortestRepeat = 5;

// Returns the length of the whole name, and writes it without a NUL unless `name` is null.
inline size_t expand_name(const char* shortened, char* name) {
  const auto digit = [&] { return size_t{static_cast<unsigned char>(*++shortened)} - 1; };
  size_t length = 0;
  for (; *shortened != '\0'; ++shortened) {
    const bool is_repeat = *shortened == kRepeat;
    const size_t high = is_repeat ? digit() : 0;
    const size_t distance = is_repeat ? high * kDigitBase + digit() : 0;
    for (size_t left = is_repeat ? kShortestRepeat + digit() : 1; left > 0; --left, ++length) {
      if (name != nullptr) name[length] = is_repeat ? name[length - distance] : *shortened;
    }
  }
  return length;
}

}  // namespace callcap::abi
