// Finds the recording that a user means.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/recording/store/process_file.h"

namespace callcap::recording {

// Whether it has the name of a file of a summary: two hashes and the suffix.
bool is_summary(const std::filesystem::path& file);

bool is_recording(const std::filesystem::path& directory);

// Another user's recording cannot be told from any other directory of theirs.
bool is_closed_to_us(const std::filesystem::path& directory);

// Where its running processes keep their files. Mostly that is the recording itself.
std::filesystem::path live_directory_of(const std::filesystem::path& recording);

// Newest first, with the directories that are closed to us.
std::vector<std::filesystem::path> recordings_in(const std::filesystem::path& parent);

// `requested`, or the newest default recording if that is empty. Throws Failure.
std::filesystem::path find_recording(const std::string& requested);

// None unless the user means a process, and not a directory.
std::optional<uint32_t> as_pid(const std::string& target);

// The newest that it has mapped. A forked child has its parent's until it needs its own.
std::optional<ProcessFile> file_of_process(uint32_t pid);
// The one that a running process writes to. Throws Failure.
std::filesystem::path recording_of_process(uint32_t pid);

}  // namespace callcap::recording
