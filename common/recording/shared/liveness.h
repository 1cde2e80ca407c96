// Tells whether a process still runs, the same from every pid namespace and to every user.
//
// A process locks a byte of its file, maps a page of it and closes it. The kernel keeps the lock
// for as long as that page is mapped: to the process's exec or death, and with no descriptor. Every
// member holds the control file in the same way. Only where the file system drops such a lock, as
// overlayfs does, is /proc asked.
#pragma once

#include <cstdint>

#include "common/base/sys.h"
#include "common/recording/shared/file_names.h"

namespace callcap {

// The bytes of a file that are locked. A sampler's is in the control file.
inline constexpr uint32_t kMemberLock = 0;
constexpr uint32_t sampler_lock(uint32_t sampler_pid) { return 1 + sampler_pid; }
inline constexpr uint32_t kMoverLock = 1U << 30U;  // Held while a file is copied or rewritten.

// For reading, and for its locks.
sys::File open_control_file(const char* directory);

// Lasts while the file is open or mapped through this descriptor. Any number may hold it.
// Returns 0 or an error number.
int hold_lock(const sys::File& file, uint32_t lock);

// The same, if nobody else holds it. The error is EAGAIN if someone does.
int hold_lock_alone(const sys::File& file, uint32_t lock);

// By anyone who opened the file for themselves.
bool is_locked(const sys::File& file, uint32_t lock);

// Locks the calling process's file, which is open as `file`. False if the lock will not last.
bool lock_for_life(const char* path, const sys::File& file);

bool is_running(const char* directory, const ProcessFileName& name);

// Whether a process of the recording runs, or its `callcap record` does. `control` is the open
// control file; a lock that the caller holds through it does not count.
bool has_live_member(const char* directory, const sys::File& control);
bool has_live_member(const char* directory);

bool is_sampler_running(const char* directory, uint32_t sampler_pid);
bool has_sampler(const sys::File& control);

}  // namespace callcap
