// Parses the records of the optional parts, once a process's nodes and threads are known.
#pragma once

#include <cstdint>
#include <span>

#include "reader/raw_process.h"

namespace callcap::reader {

void parse_optional_records(Bytes file, std::span<const uint64_t> offsets, RawProcess& process);

}  // namespace callcap::reader
