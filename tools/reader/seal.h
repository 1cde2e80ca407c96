#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>

#include "support/mapped_file.h"

namespace callcap::reader {

// A checksum of a finished process's file, never 0. Nothing else can tell a changed counter.
inline uint64_t seal_of(Bytes file, uint64_t used) {
  const size_t size = std::min<uint64_t>(file.size(), used);
  return uint64_t{1} << 32U | crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), size);
}

}  // namespace callcap::reader
