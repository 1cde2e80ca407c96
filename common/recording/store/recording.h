// A recording's directory, opened for reading: what is in it, and what is missing.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/recording/format/control.h"
#include "common/recording/store/process_file.h"

namespace callcap::recording {

class Recording {
 public:
  // Throws Failure unless the directory holds a recording with at least one process file.
  explicit Recording(std::filesystem::path directory);

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const std::vector<ProcessFile>& files() const { return files_; }

  // For a file that has gone since it was listed: the same process, moved or packed.
  std::optional<ProcessFile> find_again(const ProcessFile& file);

  // All zero if the control file is missing.
  [[nodiscard]] const format::Control& control() const { return control_; }

  [[nodiscard]] bool is_live() const;
  [[nodiscard]] bool has_live_sampler(uint32_t sampler_pid) const;

  // Each has the id of the recording that it was set in.
  [[nodiscard]] std::vector<format::OutsideMark> outside_marks() const;

  // What is missing from the files, or wrong with them.
  [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }
  void note_fault(const std::filesystem::path& file, std::string_view cause);

 private:
  void read_control();

  std::filesystem::path directory_;
  std::vector<ProcessFile> files_;
  std::vector<ProcessFile> listed_again_;
  format::Control control_{};
  std::vector<std::string> faults_;
};

// For a recording without a process: the cause and the next step.
std::string why_nothing_was_recorded(const format::Command& command);

}  // namespace callcap::recording
