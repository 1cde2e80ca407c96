// Divides nodes' self times into running, waiting and being queued for a processor, and into their
// own code and libraries. Samples say where, and the kernel's account of each thread how much.
#pragma once

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

// A part of a node's self time.
struct TimeShare {
  NodeIndex node = 0;
  uint64_t ns = 0;
  uint64_t blocked_ns = 0;
  uint64_t cpu_ns = 0;
  Doubt doubt{};  // Its time, as a part of the node's.
  const reader::RawSamples* samples = nullptr;

  // Null unless it was spent in code without hooks.
  [[nodiscard]] const reader::RawSamples* library_call() const {
    return samples != nullptr && !samples->external_call.empty() ? samples : nullptr;
  }
};

struct KernelTimes {
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
  uint64_t hook_ns = 0;  // The part of those two that is in no node's time.
};

struct Waits {
  std::vector<TimeShare> shares;
  std::vector<KernelTimes> threads;
};

// `values` is by node. `hook_ns` is by thread: its time that is in no node's.
Waits estimate_waits(const RawProcess& raw, double ns_per_tick, const std::vector<Values>& values,
                     const std::vector<uint64_t>& hook_ns);

}  // namespace callcap::analysis
