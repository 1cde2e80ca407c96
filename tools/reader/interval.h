// What happened between two moments: one state of a process less an earlier one.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "reader/process_profile.h"

namespace callcap::reader {

inline constexpr const char* kSnapshotsDirectory = "snapshots";
inline constexpr const char* kOutsideMarksFile = "marks";

struct Moment {
  int64_t time_ns = 0;
  std::filesystem::path snapshot{};  // Holds all processes; or else one process has a phase file.
  uint32_t serial = 0;
  uint32_t phase = 0;
};

struct Range {
  Moment from;
  Moment to;
};

// None if nothing was saved at that mark.
std::optional<Moment> moment_of(const Mark& mark, const Profile& profile,
                                const std::filesystem::path& directory);

// "A,B", each a mark's number or comment, a snapshot, "start" or "end". Throws Failure.
Range find_range(const std::string& text, const Profile& profile,
                 const std::filesystem::path& directory);

void subtract(const ProcessProfile& earlier, ProcessProfile& later);
void keep_events_within(int64_t from_ns, int64_t to_ns, ProcessProfile& process);

}  // namespace callcap::reader
