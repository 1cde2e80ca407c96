// What `callcap top` shows and what its keys do, apart from the terminal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/load/live_selection.h"
#include "tools/load/load.h"

namespace callcap {

class TopScreen {
 public:
  explicit TopScreen(const recording::LiveRecording& recording)
      : recording_(recording), chosen_(select_task(recording, recording.pid(), 0)) {}

  // Reads the recording, and keeps what has happened since the last time.
  void refresh();
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  // False for the key that quits.
  bool press(int key);

  [[nodiscard]] std::vector<std::string> lines(size_t width, size_t height) const;
  [[nodiscard]] std::string footer() const;

 private:
  void control(Action action, const char* done);

  const recording::LiveRecording& recording_;
  Selection chosen_;
  PreviousState previous_;
  Profile profile_;
  bool has_ended_ = false;
  bool is_flat_ = false;
  bool is_typing_ = false;
  size_t sort_ = 0;
  size_t depth_ = 0;
  int64_t marks_ = 0;
  std::string search_;
  std::string message_;
};

}  // namespace callcap
