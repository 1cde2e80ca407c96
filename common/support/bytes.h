// Bounds-checked reading of bytes that may be damaged.
#pragma once

#include <algorithm>
#include <string>

#include "common/support/mapped_file.h"

namespace callcap {

// Fields beyond the bytes are zero.
template <class T>
T copy_of(Bytes bytes) {
  T value{};
  if (bytes.size() >= sizeof value) [[likely]] {
    std::copy_n(bytes.data(), sizeof value, reinterpret_cast<char*>(&value));
  } else {
    std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
  }
  return value;
}

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Up to the first NUL or the end.
inline std::string text_in(Bytes bytes, size_t offset = 0) {
  bytes = bytes.subspan(std::min(offset, bytes.size()));
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

}  // namespace callcap
