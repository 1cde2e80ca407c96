// Where a recording's running processes keep their files.
//
// That is the recording's own directory, if its file system can set space aside. Otherwise it is a
// directory in /dev/shm, named after the id in the recording's control file, with a control file
// of its own. A process's files move home once it has ended, and the last member takes the totals
// home and removes the directory. Each machine or container that joins has one for itself.
#pragma once

#include <cstdint>

#include "common/base/sys.h"
#include "common/base/text.h"
#include "common/recording/format/control.h"

namespace callcap {

// A file in a live directory that holds the path of the recording.
inline constexpr const char* kHomeName = "recording";

// False if the recording has none apart from its own, here and now.
bool find_live_directory(const char* directory, text::Path& live);

// Returns 0 or an error number.
int make_live_directory(const char* directory, text::Path& live);

// Fills a new live control file from the recording's, all but its magic number. False if that one
// cannot be read.
bool continue_from_home(const char* directory, const char* live, format::Control& control);

// Its live directory was removed while the caller was joining it.
bool is_retired(const format::Control& control);

// For a member that is ending. `control` becomes its private copy. The file with `own_serial` moves
// home too. Does nothing while a sampler is at work there.
void leave_live_directory(const char* directory, const char* live, format::Control& control,
                          uint32_t own_serial);

// Moves everything home if no member is left. What finds no room there stays where it is.
void retire_live_directory(const char* directory, const char* live);

}  // namespace callcap
