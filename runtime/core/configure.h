// Reads the environment and joins a recording, once for each program.
#pragma once

#include "common/recording/terms/clock.h"

namespace callcap::runtime {

// Fills in `config`. On any failure it warns and leaves the mode at never.
void configure();
// A program in standby stops short of a recording. These go on from there, once it is asked.
void configure_own_recording(bool waits);
void configure_window(ClockSource clock, uint64_t id);

// Lets programs that this one executes join the same recording, wherever they run.
void export_recording_to_children();

}  // namespace callcap::runtime
