// Sums processes as they are read, so that memory follows the merged trees and not their number.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "tools/analysis/process_profile.h"
#include "tools/model/profile.h"

namespace callcap::analysis {

enum class Grouping : uint8_t {
  kByFirstFunction,
  kAllInOne,
  kByThreadName,
  kFirstThreadsApart,  // Later ones by their name and their process's, so that memory stays
                       // bounded.
  kEachThread,
};

class ProfileBuilder {
 public:
  explicit ProfileBuilder(Grouping grouping) : grouping_(grouping) {}

  // For its functions and metrics, which all processes share.
  Profile& names() { return profile_; }
  void add(ProcessProfile process);
  Profile finish() &&;

 private:
  [[nodiscard]] std::string group_key(const Process& process, const Thread& thread) const;
  void start_merged_recordings_together();

  Grouping grouping_;
  Profile profile_;
  std::unordered_map<std::string, size_t> group_indexes_;
};

}  // namespace callcap::analysis
