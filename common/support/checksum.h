#pragma once

#include <zlib.h>

#include <cstdint>

#include "common/support/mapped_file.h"

namespace callcap {

inline uint32_t checksum_of(Bytes bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace callcap
