// A recording's limits, and the words for each way of running out.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap {

// What kept a process from getting more memory; each has its own remedy.
enum class Limit : uint32_t { kNone, kBudget, kDisk, kFileSize, kAddressSpace, kMaxSize };

inline constexpr size_t kMaxNameBytes = 31;
inline constexpr size_t kMaxCommentBytes = 255;
inline constexpr uint32_t kMaxMarks = 100'000;
inline constexpr uint32_t kMaxPhases = 64;
inline constexpr size_t kMostStallsPerPath = 16;
inline constexpr uint64_t kFewestCallsForStall = 10;
inline constexpr size_t kMaxUserCounters = 8;
inline constexpr size_t kMaxKernelCounters = 8;
inline constexpr size_t kMaxCounters = kMaxUserCounters + kMaxKernelCounters;

constexpr const char* limit_cause(Limit limit) {
  switch (limit) {
    case Limit::kDisk:
      return "the disk is full";
    case Limit::kFileSize:
      return "the file size limit was reached";
    case Limit::kAddressSpace:
      return "address space ran low";
    case Limit::kMaxSize:
      return "the recording reached its maximum size";
    default:
      return "memory ran low";
  }
}

constexpr const char* limit_remedy(Limit limit) {
  switch (limit) {
    case Limit::kDisk:
      return "free some space, or record elsewhere with -o DIR (CALLCAP_OUTPUT)";
    case Limit::kFileSize:
      return "raise `ulimit -f` and record again";
    case Limit::kAddressSpace:
      return "raise `ulimit -v` and record again";
    case Limit::kMaxSize:
      return "record again with a larger --max-size (CALLCAP_MAX_SIZE)";
    default:
      return "record again with a larger --budget (CALLCAP_BUDGET)";
  }
}

}  // namespace callcap
