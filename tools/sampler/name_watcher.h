// Notes the names that code without hooks gives to threads, in case their process is killed.
#pragma once

#include <filesystem>

#include "common/recording/shared/process_view.h"

namespace callcap::sampler {

class NameWatcher {
 public:
  // Asks about a few threads, and goes on with the next ones each time.
  void look(const ProcessView& process, uint32_t visible_pid, const std::filesystem::path& file);

 private:
  size_t next_ = 0;
};

}  // namespace callcap::sampler
