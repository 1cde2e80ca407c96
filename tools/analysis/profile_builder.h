// Sums processes as they are read, so that memory follows the merged trees and not their number.
#pragma once

#include <unordered_map>

#include "tools/analysis/process_profile.h"

namespace callcap::analysis {

// Which threads get a tree of their own.
enum class Apart : uint8_t {
  // Those with another first function. Up to a million paths, also those with another name.
  kKinds,
  kFirstThreads,  // Later ones by their name and their process's, so that memory stays bounded.
  kEachThread,
};

class ProfileBuilder {
 public:
  explicit ProfileBuilder(Apart apart) : apart_(apart) {}

  // Reading adds to their vocabulary, also while `add` runs.
  Facts& facts() { return profile_; }

  // Takes its events, and leaves its trees.
  void add(ProcessProfile& process);
  Profile finish() &&;

 private:
  Profile::Group& group_for(const Process& process, const Thread& thread);
  void start_merged_recordings_together();

  Apart apart_;
  Profile profile_;
  size_t paths_ = 0;
  std::unordered_map<std::string, size_t> groups_by_key_;
  std::unordered_map<FunctionIndex, size_t> first_groups_;  // By first function.
};

}  // namespace callcap::analysis
