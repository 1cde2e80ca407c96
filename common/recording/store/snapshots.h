// Where a recording keeps the copies of itself that `callcap ctl` has made.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace callcap::recording {

std::filesystem::path snapshots_in(const std::filesystem::path& recording);

std::string snapshot_name_for_mark(int64_t time_ns);

// In a merged recording, the name under which a part's snapshot goes if its own is taken.
std::string snapshot_name_in_part(const std::string& name, uint64_t recording_id);

struct Snapshot {
  std::filesystem::path directory;
  int64_t time_ns;
};

// By its name or its path. None unless it holds a process of the recording with that id.
std::optional<Snapshot> find_snapshot(const std::filesystem::path& recording,
                                      const std::string& name, uint64_t recording_id);

}  // namespace callcap::recording
