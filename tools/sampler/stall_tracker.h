// Finds a thread's long calls from outside: a path that is seen twice with the same count of calls
// has been in one call all that time. So it works on paths that read no clock.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "recording/shared/process_view.h"
#include "tools/sampler/sample_file.h"

namespace callcap::sampler {

struct Sample {
  uint64_t node = 0;
  uint32_t call = 0;
  bool blocked = false;
  uint64_t now_ns = 0;
  uint64_t weight_ns = 0;
};

class StallTracker {
 public:
  // A sample without a node ends all calls.
  void note(const Sample& sample, uint32_t tid, const ProcessView& process, SampleFile& file);

 private:
  struct Frame {
    uint64_t calls = 0;
    uint64_t longest_callee_ns = 0;
    uint32_t own_call = 0;
    format::Stall stall{};
  };

  void close_innermost(SampleFile& file);
  void keep(const format::Stall& stall, SampleFile& file);

  std::vector<Frame> frames_;
  std::vector<uint64_t> path_;
  std::unordered_map<uint64_t, std::vector<std::pair<uint64_t, size_t>>>
      kept_;  // Durations and records, by node.
};

}  // namespace callcap::sampler
