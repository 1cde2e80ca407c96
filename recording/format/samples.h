// A sampler's file, beside its process's. The process never reads or writes it.
#pragma once

#include <cstdint>

#include "recording/format/control.h"

namespace callcap::format {

// Records follow.
struct alignas(8) Samples {
  enum class State : uint32_t { kSampling, kDetached, kProcessGone, kProcessReaped, kCopied };

  FileHeader file;
  ClockPair last_look;  // When the process was last seen alive.
  uint32_t rounds;
  uint32_t pid;  // Of the sampler.
  State state;
  uint32_t wait_status;  // If reaped.
  uint64_t checksum;  // Once the process has ended: 2^32 plus the CRC-32 of its file up to `used`.
};

// Nodes and threads are given by their addresses.
struct alignas(8) NodeSamples {
  static constexpr Kind kKind = Kind::kNodeSamples;
  Record record;
  uint64_t node;
  uint64_t count;
  uint64_t weight_ns;
  uint64_t blocked_ns;  // Part of the weight.
  uint32_t phase;       // The process's, at the time.
  uint32_t call;        // The number of the function's external call that was in progress, or 0.
  char library[16];     // The one that defines it, if any does.
};

// One long call.
struct alignas(8) Stall {
  static constexpr Kind kKind = Kind::kStall;
  Record record;
  uint64_t node;
  int64_t start_ns;
  uint64_t duration_ns;
  uint64_t blocked_ns;
  uint64_t culprit;  // The deepest call in it that took most of that time.
  uint32_t culprit_call;
  uint32_t tid;
  uint64_t unused;
};

struct alignas(8) ThreadSamples {
  static constexpr Kind kKind = Kind::kThreadSamples;
  Record record;
  uint64_t thread;
  uint64_t queued_ns;  // Ready to run, but waiting for a processor.
  uint64_t unused[5];
};

// One size, so that a sampler can rewrite any of them in place.
inline constexpr size_t kSampleRecordSize = 64;
static_assert(sizeof(Samples) == 56 && sizeof(NodeSamples) == kSampleRecordSize &&
              sizeof(Stall) == kSampleRecordSize && sizeof(ThreadSamples) == kSampleRecordSize);

}  // namespace callcap::format
