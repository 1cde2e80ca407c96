// Estimates how long each node of a process took, and how that divides into running and waiting,
// and into its own code and its external calls. docs/design.md describes the method.
#pragma once

#include "tools/analysis/kernel_profile.h"

namespace callcap::analysis {

// A part of a node's self time.
struct TimeShare {
  NodeIndex node = 0;
  uint32_t site = KernelProfile::kNoSite;
  uint64_t ns = 0;
  uint64_t cpu_ns = 0;  // These three are parts of it.
  uint64_t blocked_ns = 0;
  uint64_t unknown_ns = 0;
  Doubt doubt{};  // Its time, as a part of the node's.
  const reader::RawSamples* samples = nullptr;

  // Null unless it was spent in code without hooks.
  [[nodiscard]] const reader::RawSamples* library_call() const {
    return samples != nullptr && !samples->external_call.empty() ? samples : nullptr;
  }
};

struct NodeTime {
  uint64_t ns = 0;  // The sum of its shares.
  float variance = 0;
  bool is_sampled = false;  // The clock has measured it together with others.
};

struct ThreadTime {
  Account account;
  double ns = 0;           // Of its nodes.
  double hook_ns = 0;      // What is in no node's time,
  double hook_cpu_ns = 0;  // and how much of that it was not blocked or queued.
};

struct Times {
  std::vector<NodeTime> nodes;
  std::vector<TimeShare> shares;
  std::vector<ThreadTime> threads;
  KernelProfile kernel;
};

// `work` is by node, and empty or 0 where it was not counted.
Times estimate_times(const RawProcess& process, const Lifetime& lifetime,
                     std::span<const double> work = {});

}  // namespace callcap::analysis
