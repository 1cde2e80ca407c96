// One look at one thread.
#pragma once

#include <cstdint>
#include <vector>

#include "common/recording/format/folding.h"
#include "common/recording/shared/process_view.h"

namespace callcap::sampler {

struct Sample {
  uint64_t node = 0;  // Its address in the process. A sample without one ends all calls.
  uint32_t call = 0;
  uint32_t tid = 0;
  uint32_t phase = 0;
  bool blocked = false;
  bool is_unknown = false;  // Nothing has told whether it was blocked.
  uint64_t now_ns = 0;
  uint64_t weight_ns = 0;
  uint64_t queued_ns = 0;  // Waits for a processor that have ended since the last sample.
};

// A call that a sample has found open.
struct OpenCall {
  const format::Node* node = nullptr;
  uint64_t address = 0;
  uint64_t number = 0;  // Changes whenever its parent calls it anew.

  [[nodiscard]] bool is_fold() const { return node->hash == abi::hash_of(format::kFoldId); }
  bool operator==(const OpenCall&) const = default;
};

// From the top down.
void find_open_calls(const Sample& sample, const ProcessView& process,
                     std::vector<OpenCall>& calls);

}  // namespace callcap::sampler
