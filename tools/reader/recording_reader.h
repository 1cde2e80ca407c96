// Reads a recording one process at a time, and notes what is wrong with its files.
#pragma once

#include <filesystem>
#include <optional>

#include "common/recording/store/archive.h"
#include "common/recording/store/recording.h"
#include "tools/reader/known_functions.h"

namespace callcap::reader {

class RecordingReader {
 public:
  // Throws Failure unless the directory holds a recording with at least one process file.
  RecordingReader(std::filesystem::path directory, FunctionTable& functions)
      : recording_(std::move(directory)), functions_(functions) {}

  [[nodiscard]] const std::vector<recording::ProcessFile>& files() const {
    return recording_.files();
  }
  [[nodiscard]] const std::vector<std::string>& faults() const { return recording_.faults(); }
  [[nodiscard]] RunFacts facts() const;
  [[nodiscard]] std::vector<Mark> outside_marks() const;

  // As it is now, or as it was at a mark. `file` may be in a snapshot. None if it cannot be read.
  std::optional<RawProcess> read(const recording::ProcessFile& file, uint32_t phase = 0,
                                 bool needs_paths = true);

 private:
  std::optional<RawProcess> read_own_files(const recording::ProcessFile& file, uint32_t phase);
  [[nodiscard]] RawProcess completed(RawProcess process) const;
  void check(const recording::ProcessFile& file, Bytes bytes, const RawProcess& process);

  recording::Recording recording_;
  FunctionTable& functions_;
  std::map<std::shared_ptr<const recording::Archive>, KnownFunctions> archived_functions_;
};

}  // namespace callcap::reader
