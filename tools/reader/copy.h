// Copies recordings' files into a new recording.
#pragma once

#include <filesystem>

#include "reader/recording.h"

namespace callcap::reader {

// A directory that disappears again unless it is finished, so a failure leaves no half recording.
class NewRecording {
 public:
  // Throws Failure unless the directory is new or empty.
  explicit NewRecording(std::filesystem::path directory);
  NewRecording(const NewRecording&) = delete;
  NewRecording& operator=(const NewRecording&) = delete;
  ~NewRecording();

  void add_process(const ProcessFile& file);
  void finish(format::Control control);

 private:
  void write_file(const std::filesystem::path& name, Bytes bytes);

  std::filesystem::path directory_;
  std::vector<std::filesystem::path> written_;
};

}  // namespace callcap::reader
