// The process's mapped file, and the space in it. Every function here needs the ProcessLock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/recording/format/tree.h"
#include "runtime/core/mapping.h"

namespace callcap::runtime {

enum class Need : uint8_t {
  kExtra,      // Rings, marks and heap dumps get half of the budget at most, and give way to paths.
  kDetail,     // Paths get three quarters.
  kHotPath,    // Those that prove hot after that get another eighth.
  kEssential,  // Threads, and counts per function, get the rest and more.
};

// Returns a header that is not yet published. If no file can be had, warns and maps private memory
// with a header in mode never. Null if even that fails.
format::Process* create_process_file();

// In its place, for a window. Returns 0 or an error number.
int create_window_memory(format::Process*& header, int& segment);

// Publishes a block and returns it, or null if there is no room.
format::Record* allocate_block(size_t size, Need need);

// These two need no lock.
size_t room_for_extras();
// In a forked child that has none yet, the nearest ancestor's.
const char* process_file_path();

// Cuts the sparse file to what is in use, so that copying it is cheap, or moves it home from a live
// directory. It can still grow.
void end_process_file(abi::Ending ending);

}  // namespace callcap::runtime
