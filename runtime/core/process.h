// The life of a process: its start, its forks and its end.
#pragma once

#include "common/process_view.h"
#include "core/state.h"

namespace callcap::runtime {

// Gives the process its header, if it has none. Needs the ProcessLock, and calls libc.
bool start_process();

// Keeps the header's tick rate as precise as the run's length allows, in case of a kill.
void refresh_tick_rate();

inline ProcessView own_process_view() { return {process.header, process.capacity}; }

}  // namespace callcap::runtime
