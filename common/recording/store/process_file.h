// The files of one recorded process.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "common/recording/shared/file_names.h"
#include "common/support/mapped_file.h"

namespace callcap::recording {

class Archive;

struct ProcessFile {
  std::filesystem::path path;  // It is gone if the process is in an archive.
  ProcessFileName name;
  std::shared_ptr<const Archive> archive{};
  size_t entry = 0;

  [[nodiscard]] std::filesystem::path samples_path() const;
  // In a window of a process that was recording already: its state as the window began, which
  // readers subtract. Mostly there is no such file.
  [[nodiscard]] ProcessFile before_window() const;
  // In format 1, the copy that the process made of its file at a mark.
  [[nodiscard]] std::filesystem::path phase_path(uint32_t phase) const;
  [[nodiscard]] std::vector<std::filesystem::path> existing_phase_paths() const;
  [[nodiscard]] bool is_running() const;
};

// Those that are in no archive, in the order in which they started.
std::vector<ProcessFile> list_process_files(const std::filesystem::path& directory);

// All of them, in that order. Adds what is wrong with an archive to `faults`.
std::vector<ProcessFile> list_processes(const std::filesystem::path& directory,
                                        std::vector<std::string>* faults = nullptr);

// A process's file is sparse, and as long as its whole budget until the process exits.
Bytes used_part_of(Bytes file);

// Nothing else can tell a changed counter from a true one.
bool matches_checksum(Bytes file, uint64_t checksum);

// For a process that has ended for certain: cuts its file to size, and returns its checksum.
uint64_t close_process_file(const ProcessFile& file);

}  // namespace callcap::recording
