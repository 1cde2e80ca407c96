// A recording's directory: finding it, and reading its files one process at a time.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/members.h"
#include "reader/process_profile.h"
#include "reader/selection.h"

namespace callcap::reader {

bool is_recording(const std::filesystem::path& directory);

// Newest first.
std::vector<std::filesystem::path> recordings_in(const std::filesystem::path& parent);

// `requested`, or the newest default recording if that is empty. Throws Failure.
std::filesystem::path find_recording(const std::string& requested);

struct ProcessFile {
  std::filesystem::path path;
  ProcessFileName name;

  [[nodiscard]] std::filesystem::path phase_path(uint32_t phase) const {
    return path.string() + "." + std::to_string(phase);
  }
  [[nodiscard]] std::filesystem::path samples_path() const {
    return std::filesystem::path(path).replace_extension(format::kSamplesSuffix);
  }
};

// In the order in which the processes started.
std::vector<ProcessFile> list_process_files(const std::filesystem::path& directory);

class Recording {
 public:
  // Throws Failure unless the directory holds a recording with at least one process file.
  explicit Recording(std::filesystem::path directory);

  // Adds new functions and metrics to `names`. Throws Failure if no process can be read.
  void read_processes(Profile& names, const Selection& selection,
                      const std::function<void(ProcessProfile)>& visit);

  // All zero if the control file is missing.
  [[nodiscard]] const format::Control& control() const { return control_; }

  [[nodiscard]] std::vector<Mark> outside_marks() const;

  // Those that ran at a mark of another process, so that the range holds too much of them.
  [[nodiscard]] size_t uncut_processes() const { return uncut_processes_; }

  // What is missing from the files, or wrong with them.
  [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }

 private:
  void read_control();
  // As it is now, or as it was at a phase.
  std::optional<ProcessProfile> read_process(const ProcessFile& file, Profile& names,
                                             bool with_library_rows, uint32_t phase = 0);
  void narrow_to_range(const ProcessFile& file, Profile& names, const Selection& selection,
                       ProcessProfile& process);
  void read_samples(const ProcessFile& file, RawProcess& process, uint32_t phase);
  void note_fault(const std::filesystem::path& file, std::string_view cause);

  std::filesystem::path directory_;
  std::vector<ProcessFile> files_;
  format::Control control_{};
  std::vector<std::string> faults_;
  size_t uncut_processes_ = 0;
};

}  // namespace callcap::reader
