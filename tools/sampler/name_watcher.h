// Notes the names that code without hooks gives to threads, in case their process is killed.
#pragma once

#include "tools/sampler/process_memory.h"

namespace callcap::sampler {

class NameWatcher {
 public:
  // Asks about a few threads, and goes on with the next ones each time.
  void look(ProcessMemory& memory, uint32_t visible_pid);

 private:
  size_t next_ = 0;
};

}  // namespace callcap::sampler
