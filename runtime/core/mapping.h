// The addresses of the process's records, and of its ancestors'.
//
// Records point at each other by distances, so they need one range. To reserve it would count
// against the program's limits on address space and on locked memory. So it lies where the kernel
// puts nothing else for as long as it can, and grows in place.
#pragma once

#include <cstddef>

#include "common/base/sys.h"
#include "common/recording/format/process.h"

namespace callcap::runtime {

// Zeroed private memory lies before the header: scratch for the calibration, then the empty row.
inline constexpr size_t kRoomBeforeFile = sys::whole_pages(80 << 10, sys::kLargestPage);

inline constexpr size_t kHugePage = 2 << 20;

constexpr size_t smaller(uint64_t a, uint64_t b) { return static_cast<size_t>(a < b ? a : b); }

// Most of a limited address space is the program's. This much is the runtime's.
size_t share_of_addresses();

// Maps at least `size` bytes of a file, or of private memory if that is null. Lowers `capacity` if
// the mapping cannot grow to it. Returns 0 or an error number. Needs the ProcessLock.
int create_mapping(const sys::File* file, size_t size, size_t& capacity, format::Process*& header);
// The same for a window, in a new segment of shared memory whose `id` it gives.
int create_segment_mapping(size_t least, size_t& capacity, format::Process*& header, int& id);
void discard_mapping();

// Tries to make `size` bytes usable, and returns how many are. The last addresses are only for what
// is essential. Needs the ProcessLock.
size_t grow_mapping(size_t size, bool is_essential);

// For a process that is about to lose the means to grow it. Needs the ProcessLock.
void grow_mapping_to_capacity();

// Open frames point into an ancestor's file and note their external calls there, so a forked child
// keeps what is in use of it, as a private copy. Returns false if it has to stay shared.
bool let_go_of_ancestor(const char* path);

// Finishes those copies, and gives back the addresses that they held until then. Needs the
// ProcessLock.
void shrink_ancestors();

}  // namespace callcap::runtime
