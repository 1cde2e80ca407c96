// What a run can be asked to record. Like all of recording/terms, this holds in every format
// version: files store these values, and the model uses them.
#pragma once

#include <cstdint>

namespace callcap {

enum class Mode : uint32_t { kNever, kCounts, kAdaptive, kExact };
inline constexpr const char* kModeNames[] = {"never", "counts", "adaptive", "exact"};

constexpr const char* mode_name(Mode mode) { return kModeNames[static_cast<uint32_t>(mode)]; }

// What the kernel's samples of a process could see, if there were any.
enum class KernelSight : uint32_t { kNone, kUser, kAll };

// Whether a Start or a Stop came first, for the report's advice on waiting.
enum class FirstSwitch : uint32_t { kNone, kStart, kStop };

// The options of --prof.
enum ProfFlags : uint32_t {
  kProfCalls = 0x1,
  kCallTrace = 0x2,
  kCallParams = 0x4,
  kCallTimes = 0x8,
  kProfAlloc = 0x10,
  kAllocPerClass = 0x20,
  kAllocPerMethod = 0x40,
  kProfGc = 0x80,
  kDumpHeap = 0x100,
  kGcSummary = 0x200,
  kSample = 0x400,
  kVerbose = 0x800,
  kTable = 0x1000,
};

struct ProfOption {
  const char* name;
  uint32_t flags;
};

inline constexpr ProfOption kProfOptions[] = {{"calltimes", kProfCalls | kCallTimes},
                                              {"calltrace", kProfCalls | kCallTrace},
                                              {"callparams", kProfCalls | kCallTrace | kCallParams},
                                              {"permethodalloc", kProfAlloc | kAllocPerMethod},
                                              {"perclassalloc", kProfAlloc | kAllocPerClass},
                                              {"gc", kProfGc | kGcSummary},
                                              {"heapdump", kProfGc | kDumpHeap},
                                              {"sample", kSample},
                                              {"verbose", kVerbose},
                                              {"table", kTable}};

}  // namespace callcap
