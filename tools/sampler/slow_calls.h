// Finds where a thread's slow calls spend their time. A call's samples are held back until it ends,
// and its path's histogram then tells how long it took.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "common/recording/format/histogram.h"
#include "tools/sampler/sample.h"
#include "tools/sampler/sample_file.h"

namespace callcap::sampler {

class SlowCalls {
 public:
  void note(const Sample& sample, std::span<const OpenCall> calls, const ProcessView& process,
            SampleFile& file);

 private:
  struct Pending {
    OpenCall call;
    const format::Histogram* histogram;
    std::map<std::pair<uint64_t, uint32_t>, uint64_t> weights{};  // By node and external call.
  };

  void finish(const Pending& pending, uint32_t phase, SampleFile& file);

  std::vector<Pending> pending_;  // From the top down.
  std::map<std::tuple<uint64_t, uint64_t, uint64_t, uint32_t, uint32_t>, size_t>
      records_;  // By all but weight.
};

}  // namespace callcap::sampler
