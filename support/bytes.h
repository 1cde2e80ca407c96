// Bounds-checked reading of bytes that may be damaged.
#pragma once

#include <algorithm>
#include <string>

#include "support/mapped_file.h"

namespace callcap {

// Fields beyond the bytes are zero.
template <class T>
T copy_of(Bytes bytes) {
  T value{};
  std::copy_n(bytes.data(), std::min(bytes.size(), sizeof value), reinterpret_cast<char*>(&value));
  return value;
}

// Up to the first NUL or the end.
inline std::string text_in(Bytes bytes, size_t offset = 0) {
  bytes = bytes.subspan(std::min(offset, bytes.size()));
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

}  // namespace callcap
