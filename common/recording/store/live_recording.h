// A recording that is still being made, as `ctl` and `top` control it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/recording/shared/changes.h"
#include "common/recording/shared/members.h"

namespace callcap::recording {

class LiveRecording {
 public:
  // `target` is a directory, a pid, or empty for the newest recording. Throws Failure.
  explicit LiveRecording(const std::string& target);
  LiveRecording(const LiveRecording&) = delete;
  LiveRecording& operator=(const LiveRecording&) = delete;
  ~LiveRecording();

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const std::filesystem::path& live_directory() const { return live_directory_; }
  [[nodiscard]] format::Control& control() const { return *control_; }
  [[nodiscard]] uint32_t pid() const { return pid_; }  // 0 if the target was a directory.
  [[nodiscard]] bool is_live() const;

  // The ids of a process or a thread as the recording has them. All 0 if it is not a member.
  [[nodiscard]] Membership find(uint32_t task) const;

  // On the thread, or else the process, or else the recording. Ids of 0 are none.
  void flip(Action action, uint32_t pid, uint32_t tid) const;

  // False if the mark cannot bound a range, for want of room for a copy of the recording.
  [[nodiscard]] bool mark(int64_t marker, const std::string& comment) const;

  // An empty `destination` is a numbered one inside the recording. Returns where it is.
  [[nodiscard]] std::filesystem::path snapshot(const std::filesystem::path& destination) const;

 private:
  [[nodiscard]] uint32_t visible_id_of(uint32_t task) const;
  [[nodiscard]] bool copy_inside(const std::string& name, int64_t time_ns) const;

  std::filesystem::path directory_;
  std::filesystem::path live_directory_;
  uint32_t pid_ = 0;
  format::Control* control_ = nullptr;
};

}  // namespace callcap::recording
