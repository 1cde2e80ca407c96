// The life of a process: its start and its end.
#pragma once

#include "common/recording/shared/process_view.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Gives the process its header, if it has none. Needs the ProcessLock, and calls libc.
bool start_process();

bool cannot_start_process();

// After all of the program's own exit handlers. Asking twice is harmless.
void run_at_exit(void (*action)());

// Keeps the header's tick rate as precise as the run's length allows, in case of a kill.
void refresh_tick_rate();

inline ProcessView own_process_view() { return {process.header, process.capacity}; }

}  // namespace callcap::runtime
