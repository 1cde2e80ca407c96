// The files of one recorded process.
#pragma once

#include <filesystem>
#include <vector>

#include "recording/shared/file_names.h"
#include "support/mapped_file.h"

namespace callcap::recording {

struct ProcessFile {
  std::filesystem::path path;
  ProcessFileName name;

  [[nodiscard]] std::filesystem::path samples_path() const;
  // The copy that the process made of its file at a mark.
  [[nodiscard]] std::filesystem::path phase_path(uint32_t phase) const;
  [[nodiscard]] std::vector<std::filesystem::path> existing_phase_paths() const;
  [[nodiscard]] bool is_running() const;
};

// In the order in which the processes started.
std::vector<ProcessFile> list_process_files(const std::filesystem::path& directory);

// A process's file is sparse, and as long as its whole budget until the process exits.
Bytes used_part_of(Bytes file);

// Never 0. Nothing else can tell a changed counter from a true one.
uint64_t checksum_of_process(Bytes file);

// For a process that has ended for certain: cuts its file to size, and returns its checksum.
uint64_t close_process_file(const ProcessFile& file);

}  // namespace callcap::recording
