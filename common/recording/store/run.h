// The recording that `callcap record` makes or joins. It counts as live for as long as this does.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/base/sys.h"
#include "common/recording/shared/directory.h"

namespace callcap::recording {

class Run {
 public:
  // `requested` may be null. Throws Failure if the directory holds anything but this run.
  Run(const char* requested, const std::string& program, uint64_t max_size);

  // 0, or why nothing can be written there.
  [[nodiscard]] int error() const { return opened_.error; }
  [[nodiscard]] bool is_new() const { return opened_.created; }
  [[nodiscard]] bool still_exists() const;
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const std::filesystem::path& live_directory() const { return live_directory_; }
  [[nodiscard]] format::Control& control() const { return *opened_.control; }

  // Once the sampler has finished. Moves home what is in a live directory.
  void note_end(const format::Command& command) const;

 private:
  std::filesystem::path directory_;
  std::filesystem::path live_directory_;
  OpenedControl opened_;
  // Of the control file at home. A descriptor holds its lock on every file system.
  std::optional<sys::File> lock_;
};

}  // namespace callcap::recording
