// Finds out which processes belong to a recording, and whether they still run.
#pragma once

#include <cstdint>

#include "common/sys.h"
#include "common/text.h"

namespace callcap {

// A process file is called PID-SERIAL-RECORDING.process.
struct ProcessFileName {
  uint32_t pid = 0;
  uint32_t serial = 0;
  uint64_t recording_id = 0;

  bool parse(const char* name);
  void write_path(const char* directory, text::Path& path) const;
};

class DirectoryReader {
 public:
  explicit DirectoryReader(const char* path) : file_(path, O_RDONLY | O_DIRECTORY) {}

  // The next name other than "." and "..", or null at the end.
  const char* next();
  bool next_process_file(ProcessFileName& name);

 private:
  sys::File file_;
  long filled_ = 0;
  long position_ = 0;
  alignas(8) char entries_[512];
};

struct Membership {
  uint32_t pid = 0;     // 0 if the task has exited or is outside the recording.
  uint32_t serial = 0;  // Of its own file. A forked child has none until it needs one.
};

// `task` is a pid or a tid. A member is a process that has one of the recording's files mapped for
// writing. Unlike a list of pids, that stays true through fork, exec, SIGKILL and pid reuse.
Membership find_member(uint64_t recording_id, uint32_t task);

bool is_running(const ProcessFileName& name);
bool has_live_member(const char* directory);

// False also for a zombie and for a thread that has begun to exit.
bool is_live_task(uint32_t task);

}  // namespace callcap
