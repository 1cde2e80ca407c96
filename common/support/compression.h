// Zstandard frames, with a checksum.
#pragma once

#include <string>
#include <string_view>

#include "common/support/mapped_file.h"

namespace callcap {

// Both throw Failure.
std::string compressed(std::string_view bytes);
std::string decompressed(Bytes frame);

}  // namespace callcap
