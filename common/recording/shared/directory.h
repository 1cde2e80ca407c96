// Creates a recording's directory and control file, or opens those that are there.
#pragma once

#include <cstdint>

#include "common/base/text.h"
#include "common/recording/format/control.h"
#include "common/recording/shared/settings.h"

namespace callcap {

// Writes the absolute path of `requested`, or of a new directory under ./callcap.out if that is
// null. The second also creates it. They return 0 or an error number.
int name_recording_directory(const char* requested, const char* program, text::Path& directory);
int make_recording_directory(const char* requested, const char* program, text::Path& directory);

struct OpenedControl {
  format::Control* control = nullptr;
  bool created = false;
  bool holds_finished_run = false;  // What the caller records would be mixed with that.
  int error = 0;                    // EPROTO if the file is not a control file of this version.
};

// Maps the recording's control file, or a new one with `max_size`. The caller is then a member of
// the recording, and so are the children that it forks. Writes the path of the directory for their
// files to `live`; see live_directory.h.
OpenedControl join_recording(const char* directory, const Launch& launch, uint64_t max_size,
                             text::Path& live);

// For an error of OpenedControl.
const char* why_not_opened(int error);

// Maps it without becoming a member.
OpenedControl visit_recording(const char* live);

void close_control(format::Control* control);

// Makes the caller's run the one that the recording is for.
void take_over_finished_run(format::Control& control, const Launch& launch);

uint64_t random_id();

}  // namespace callcap
