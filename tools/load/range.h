// Finds the moments that --between names.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "tools/model/profile.h"

namespace callcap {

struct Moment {
  int64_t time_ns = 0;               // On the clock of the machine that recorded it.
  std::filesystem::path snapshot{};  // Holds all processes; or else one process began a phase.
  uint32_t serial = 0;
  uint32_t phase = 0;
  bool is_time = false;  // Nothing was saved then, and only the timeline knows of it.

  bool operator==(const Moment&) const = default;

  static Moment start() { return {.time_ns = INT64_MIN + 1}; }
  static Moment end() { return {.time_ns = INT64_MAX}; }
};

struct Range {
  Moment from;
  Moment to;

  [[nodiscard]] bool has_counts() const { return !from.is_time && !to.is_time; }
};

// The parts of a merged recording have no clock in common, so each is cut at its own marks. By
// their ids; a part that lacks the marks has no range.
using Ranges = std::map<uint64_t, Range>;

// None if nothing was saved at that mark.
std::optional<Moment> moment_of(const Mark& mark, const Facts& facts,
                                const std::filesystem::path& directory);

// "A,B", each a mark's number or comment, a snapshot, a time since the start, "start" or "end".
// Throws Failure.
Ranges find_ranges(const std::string& text, const Facts& facts,
                   const std::filesystem::path& directory);

}  // namespace callcap
