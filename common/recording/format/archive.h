// An archive holds processes that have ended, packed. docs/format.md describes the two frames.
#pragma once

#include "common/recording/format/process.h"

namespace callcap::format {

// After the FileHeader, one of these starts each process. Two Zstandard frames follow it.
struct alignas(8) ArchiveEntry {
  uint64_t recording_id;
  uint32_t pid;
  uint32_t serial;
  uint64_t functions_size;  // Those that no earlier entry has. They are numbered through the file.
  uint64_t body_size;
};

}  // namespace callcap::format
