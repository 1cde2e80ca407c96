// The names of a recording's process files, and how to list them without libc.
#pragma once

#include <cstdint>

#include "common/base/sys.h"
#include "common/base/text.h"
#include "common/recording/format/files.h"

namespace callcap {

// A process file is called PID-SERIAL-RECORDING.process. The pid is the process's own idea of it.
struct ProcessFileName {
  uint32_t pid = 0;
  uint32_t serial = 0;
  uint64_t recording_id = 0;

  bool parse(const char* name);
  void write_path(const char* directory, text::Path& path,
                  const char* suffix = format::kProcessSuffix) const;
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

}  // namespace callcap
