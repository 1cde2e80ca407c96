// Finds out whether a task belongs to a recording, and which file is its process's.
#pragma once

#include <cstdint>

#include "common/recording/shared/tasks.h"

namespace callcap {

// What a process has mapped of a recording's files, for writing.
struct Mappings {
  bool are_hidden = false;  // It belongs to another user, or has made itself non-dumpable.
  bool has_any = false;     // A forked child has its parent's, before it needs a file of its own.
  uint32_t own_serial = 0;
};
Mappings find_mappings(uint32_t visible_pid, uint32_t own_pid, uint64_t recording_id);

struct Membership {
  TaskIds ids;  // All 0 if the task has exited or is outside the recording.
  uint32_t pid_namespace = 0;
  uint32_t serial = 0;  // Of its process's file; 0 if that has none yet.
};

// `task` is a visible pid or tid.
Membership find_member(const char* directory, uint64_t recording_id, uint32_t task);

}  // namespace callcap
