// The process's own door, and those of its relatives. See format/door.h.
#pragma once

#include "common/base/sys.h"
#include "common/recording/format/door.h"

namespace callcap::runtime {

// It is private memory where the kernel has no segment to give.
struct alignas(sys::kLargestPage) OwnDoor : format::Door {};
[[gnu::visibility("hidden")]] extern constinit OwnDoor door;

// These three need the ProcessLock, or a process with one thread.

// For a program that is starting. It takes over the window that an ancestor is in, if any.
void open_first_door();
// A new one, for a forked child or another user. What was asked through the old one still holds.
void renew_door();
// Nobody can reach the process through it any more.
void shut_door();

// Lets the gates choose the plain bodies, unless something is being asked.
void rest_if_unasked();

// Asks that process of the same family to join its recording, or all if `pid` is 0.
bool invite_relatives(uint32_t pid);

}  // namespace callcap::runtime
