// Kernel and hardware counters, by perf's names. None of them keeps a descriptor open.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>

#include "common/recording/terms/limits.h"

namespace callcap {

struct KernelCounter {
  const char* name;
  uint32_t type;
  uint64_t config;
};

struct KernelCounters {
  size_t count = 0;
  const KernelCounter* chosen[kMaxKernelCounters] = {};
};

inline constexpr const char* kCounterChoices =
    "up to 8 of page-faults, minor-faults, major-faults, context-switches, cpu-migrations, "
    "task-clock, cycles, "
    "instructions, branches, branch-misses, cache-references, cache-misses, L1-dcache-load-misses, "
    "L1-icache-load-misses, LLC-load-misses and dTLB-load-misses";

bool parse_counters(const char* text, KernelCounters& counters);

// One thread's use of a counter. Zeroed memory is a closed one.
class KernelEvent {
 public:
  // For the calling thread. Returns 0 or an error number.
  int open(const KernelCounter& counter);
  bool read(uint64_t& value) const;
  // The kernel counts an event only part of the time when more are wanted than the processor has.
  [[nodiscard]] bool has_taken_turns() const;
  void close();

 private:
  [[nodiscard]] size_t mapping_size() const;
  [[nodiscard]] uint64_t read_hardware() const;

  const KernelCounter* counter_;
  const volatile perf_event_mmap_page* page_;  // Keeps a perf event alive, if it needs one.
  uint32_t pid_;
};

// 0 if the calling thread can use it, or else an error number.
int try_counter(const KernelCounter& counter);

const char* why_counter_failed(int error);

}  // namespace callcap
