// Kernel and hardware counters, by perf's names.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/recording.h"

namespace callcap {

struct KernelCounter {
  const char* name;
  uint32_t type;
  uint64_t config;
};

struct KernelCounters {
  size_t count = 0;
  const KernelCounter* chosen[format::kMaxKernelCounters] = {};
};

inline constexpr const char* kCounterChoices =
    "up to 8 of page-faults, minor-faults, major-faults, context-switches, cpu-migrations, "
    "task-clock, cycles, "
    "instructions, branches, branch-misses, cache-references, cache-misses, L1-dcache-load-misses, "
    "L1-icache-load-misses, LLC-load-misses and dTLB-load-misses";

bool parse_counters(const char* text, KernelCounters& counters);

// For the calling thread. Returns a descriptor or a negative error number.
int open_counter(const KernelCounter& counter);

const char* why_counter_failed(int error);

}  // namespace callcap
