// Makes new recordings out of others. A failure leaves no half of one. All throw Failure.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/recording/store/recording.h"

namespace callcap::recording {

// The disk space that a snapshot would take now.
uint64_t size_of_snapshot(const Recording& recording);

void write_snapshot(const Recording& recording, const std::filesystem::path& destination,
                    int64_t time_ns);

// Returns the number of processes.
size_t merge_recordings(const std::vector<std::string>& directories,
                        const std::filesystem::path& destination);

}  // namespace callcap::recording
