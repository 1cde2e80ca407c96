// A recording that is still being made, as `ctl` and `top` control it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/target.h"

namespace callcap::live {

class LiveRecording {
 public:
  // `target` is a directory, a pid, or empty for the newest recording. Throws Failure.
  explicit LiveRecording(const std::string& target);
  LiveRecording(const LiveRecording&) = delete;
  LiveRecording& operator=(const LiveRecording&) = delete;
  ~LiveRecording();

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] format::Control& control() const { return *control_; }
  [[nodiscard]] uint32_t pid() const { return pid_; }  // 0 if the target was a directory.

  // On the thread, or else the process, or else the recording. Ids of 0 are none.
  void flip(Action action, uint32_t pid, uint32_t tid) const;

  void mark(int64_t marker, const std::string& comment) const;

  // An empty `destination` is a numbered one inside the recording. Returns where it is.
  std::filesystem::path snapshot(
      std::filesystem::path destination) const;  // NOLINT(modernize-use-nodiscard)

 private:
  void copy_to(const std::filesystem::path& destination, int64_t time_ns) const;

  std::filesystem::path directory_;
  uint32_t pid_ = 0;
  format::Control* control_ = nullptr;
};

}  // namespace callcap::live
