// Finds a thread's long calls from outside: a path that is seen twice with the same count of calls
// has been in one call all that time. So it works on paths that read no clock.
#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "common/recording/format/samples.h"
#include "tools/sampler/sample.h"
#include "tools/sampler/sample_file.h"

namespace callcap::sampler {

class StallTracker {
 public:
  void note(const Sample& sample, std::span<const OpenCall> calls, SampleFile& file);

 private:
  // The time of a call in one of its callees, in one of its external calls, or in its own code.
  struct Part {
    uint64_t ns = 0;
    uint64_t longest_ns = 0;
    uint64_t culprit = 0;
    uint32_t culprit_call = 0;
  };
  struct Frame {
    OpenCall call;
    format::Stall stall{};
    uint64_t queued_ns = 0;
    std::map<uint64_t, Part> parts{};  // By the callee's address, or the external call's number.
  };
  struct Kept {
    uint64_t duration_ns;
    uint64_t number;
    size_t record;
  };

  void close_innermost(SampleFile& file);
  void keep(const Frame& frame, SampleFile& file);
  bool make_room_for(const Kept& call);

  std::vector<Frame> frames_;
  std::unordered_map<uint64_t, std::vector<Kept>> kept_;  // By node, longest first.
  std::vector<size_t> spare_records_;
};

}  // namespace callcap::sampler
