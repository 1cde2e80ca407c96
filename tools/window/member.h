// One process in a window. Its records lie elsewhere, and the window's recording gets copies.
#pragma once

#include "common/recording/store/run.h"
#include "tools/sampler/process_memory.h"

namespace callcap::window {

class Member : public sampler::ProcessMemory {
 public:
  // Gives it its file in that recording. False if there is no room for one.
  bool join(const recording::Run& run);
  [[nodiscard]] const recording::ProcessFile& file() const { return file_; }
  // For one that has recorded before the window.
  void save_state_before_window();
  [[nodiscard]] bool has_state_before_window() const { return has_state_before_window_; }

  void save() override;
  // Why the last copy could not be written, or 0.
  [[nodiscard]] int error() const { return error_; }

 private:
  bool write_copy(const std::filesystem::path& path, uint64_t& paid_for);

  const recording::Run* run_ = nullptr;
  recording::ProcessFile file_;
  std::optional<sys::File> lock_;  // Tells readers that the process runs.
  uint64_t paid_for_ = 0;
  int error_ = 0;
  bool has_state_before_window_ = false;
};

}  // namespace callcap::window
