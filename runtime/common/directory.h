// Creates a recording's directory and control file, or opens those that are there.
#pragma once

#include <cstdint>

#include "common/text.h"
#include "format/recording.h"

namespace callcap {

// Writes the absolute path of `requested`, or of a new directory under ./callcap.out if that is
// null, and creates it. Returns 0 or an error number.
int make_recording_directory(const char* requested, const char* program, text::Path& directory);

struct OpenedControl {
  format::Control* control = nullptr;
  bool created = false;
  int error = 0;  // EPROTO if the file is not a control file of this version.
};

// Maps the directory's control file. `job` and `max_size` go into a new one.
OpenedControl open_control(const char* directory, uint64_t job, uint64_t max_size);
void close_control(format::Control* control);

// Whether a process of `job` (0 if none) that opens `control` would mix with an earlier run.
bool holds_finished_run(const format::Control& control, const char* directory, uint64_t job);

uint64_t random_id();

}  // namespace callcap
