// The process's mapped file, and the space in it. Every function here needs the ProcessLock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "recording/format/tree.h"

namespace callcap::runtime {

enum class Need : uint8_t {
  kExtra,      // Rings, marks and heap dumps get half of the budget at most, and give way to paths.
  kDetail,     // Paths get three quarters.
  kHotPath,    // Those that prove hot after that get another eighth.
  kEssential,  // Threads, and counts per function, get the rest and more.
};

// Zeroed private memory lies before the header: scratch for the calibration, then the empty row.
inline constexpr size_t kRoomBeforeFile = 80 << 10;

// Returns a header that is not yet published. If no file can be had, warns and maps private memory
// with a header in mode never. Null if even that fails.
format::Process* create_process_file();

// Publishes a block and returns it, or null if there is no room.
format::Record* allocate_block(size_t size, Need need);

// These two need no lock.
size_t room_for_extras();
// Open frames point into an ancestor's file and note their external calls there, so a forked child
// keeps what is in use of it, as a private copy. Returns false if it has to stay shared.
bool let_go_of_ancestor(const format::Process& ancestor);

// Cuts the sparse file to what is in use, so that copying it is cheap. It can still grow.
void trim_process_file();

}  // namespace callcap::runtime
