// The process's mapped file, and the space in it. Every function here needs the ProcessLock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/recording.h"

namespace callcap::runtime {

// A quarter of the budget is kept for what is essential: threads, and counts per function.
enum class Need : uint8_t { kDetail, kEssential };

// Returns a header that is not yet published. If no file can be had, warns and maps private memory
// with a header in mode never. Null if even that fails.
format::Process* create_process_file();

// Publishes a block and returns it, or null if there is no room.
format::Record* allocate_block(size_t size, Need need);

// Cuts the sparse file to what is in use, so that copying it is cheap. It can still grow.
void trim_process_file();

}  // namespace callcap::runtime
