// Gives back a window's memory at once, and its addresses when nothing points there any more.
//
// Calls that are open at its end still write to their cells, and a blocked thread still has its
// cursor there. So zeroes take the window's place, with a harmless cursor for each thread.
#pragma once

#include <cstdint>

#include "common/recording/shared/process_view.h"

namespace callcap::runtime {

// `size` is that of the mapping which the header starts.
void note_new_window(format::Process& header, size_t size);
// Hooks have run on what may be a fiber's stack.
void keep_addresses_of_windows();
// For a thread that has got a record in it.
void hold_on_to_window();
// No thread may be using it from the runtime's code.
void retire_window();

// For a thread that has just got a record. It keeps those that its stack points into.
void let_go_of_unused_windows();
// `windows` is as ThreadState::old_windows.
void let_go_of_windows(uint64_t windows);
// In a forked child, where only the calling thread is left.
void forget_other_threads();

}  // namespace callcap::runtime
