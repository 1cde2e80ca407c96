// The process's mapped file, and the space in it. Every function here needs the ProcessLock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "recording/format/v1/tree.h"

namespace callcap::runtime {

enum class Need : uint8_t {
  kExtra,      // Rings, marks and heap dumps get half of the budget at most, and give way to paths.
  kDetail,     // Paths get three quarters.
  kEssential,  // The rest is for threads, and for counts per function.
};

// Returns a header that is not yet published. If no file can be had, warns and maps private memory
// with a header in mode never. Null if even that fails.
format::Process* create_process_file();

// Publishes a block and returns it, or null if there is no room.
format::Record* allocate_block(size_t size, Need need);

// These three need no lock.
size_t room_for_extras();
const char* process_file_path();  // Null if the process has no file.
// Open frames point into an ancestor's file, but the rest of its mapping only takes address space.
void release_unused_room(const format::Process& ancestor);

// Cuts the sparse file to what is in use, so that copying it is cheap. It can still grow.
void trim_process_file();

}  // namespace callcap::runtime
