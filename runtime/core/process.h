// The life of a process: its start and its end.
#pragma once

#include "common/recording/shared/process_view.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Gives the process its header, if it has none. Needs the ProcessLock, and calls libc.
bool start_process();

// These two are for one that was in standby, once it is configured.
bool start_own_recording();
void start_window(format::Process& header, uint32_t witness);
bool cannot_start_process();
// To its children and to collectors. Needs no lock, and may call anything in libc.
void announce_own_recording();

// After all of the program's own exit handlers. Asking twice is harmless.
void run_at_exit(void (*action)());

// Keeps the header's tick rate as precise as the run's length allows, in case of a kill.
void refresh_tick_rate();

inline ProcessView own_process_view() { return {process.header, process.capacity}; }

}  // namespace callcap::runtime
