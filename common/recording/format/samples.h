// A sampler's file, beside its process's. The process never reads or writes it.
#pragma once

#include <cstdint>

#include "common/recording/format/control.h"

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
  // Once the process has ended, of its file up to `used`: the XXH64 with its top bit set. Releases
  // 1 and 2 wrote 2^32 plus the CRC-32.
  uint64_t checksum;
  KernelSight kernel_sight;
  uint32_t kernel_interval_ns;
  // The kernel does not say whose they were, so one process has those of the whole recording.
  uint64_t lost_kernel_samples;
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

// Follows a record of samples whose `library` has no room for the name. Longer ones are still cut.
struct alignas(8) LibraryName {
  static constexpr Kind kKind = Kind::kLibraryName;
  Record record;
  char name[56];
};

// One long call, without the time in which it waited for a processor.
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

// The same, for the part of those samples in which the thread was waiting for a processor.
struct alignas(8) QueuedSamples : NodeSamples {
  static constexpr Kind kKind = Kind::kQueuedSamples;
};

// The same, for the part in which the kernel would not say whether the thread was running.
struct alignas(8) UnknownSamples : NodeSamples {
  static constexpr Kind kKind = Kind::kUnknownSamples;
};

// Where the calls of `node` were seen that then ended in one octave of its histogram.
struct alignas(8) SlowSamples {
  static constexpr Kind kKind = Kind::kSlowSamples;

  Record record;
  uint64_t node;
  uint64_t place;
  uint64_t weight_ns;
  uint32_t octave;
  uint32_t phase;
  uint64_t call;  // As in NodeSamples. Release 2 left it at 0.
  uint64_t unused[2];
};

// A stretch of a thread's timeline. If the thread did several things in it, one was drawn by lot.
struct alignas(8) Slice {
  static constexpr Kind kKind = Kind::kSlice;

  Record record;
  uint64_t node;
  int64_t start_ns;
  int64_t end_ns;
  uint64_t weight_ns;  // Less than its length, if the thread did not record all the while.
  uint64_t queued_ns;
  uint32_t tid;
  uint32_t thread_number;
  uint32_t draws;  // How many independent looks it rests on.
  uint8_t call;
  uint8_t blocked;
};

// What the kernel has counted for a thread in one phase, while it recorded and was watched.
struct alignas(8) ThreadSamples {
  static constexpr Kind kKind = Kind::kThreadSamples;
  Record record;
  uint64_t thread;
  uint64_t queued_ns;   // Ready to run, but waiting for a processor.
  uint64_t watched_ns;  // The first release left this and all that follows at 0.
  uint64_t cpu_ns;
  uint64_t system_ns;              // Part of cpu_ns, in coarse steps.
  uint64_t blocked_in_runtime_ns;  // By samples.
  uint32_t phase;
  uint32_t in_thunks_us;  // By samples. Release 2 left it at 0.
};

// An earlier record of the file, counted from 1; or 0.
using Slot = uint32_t;

// A text goes on in the next record until a piece has a NUL.
struct alignas(8) Text {
  static constexpr Kind kKind = Kind::kText;
  Record record;
  char piece[56];
};

struct alignas(8) SourceLine {
  static constexpr Kind kKind = Kind::kSourceLine;
  Record record;
  Slot file;
  Slot md5;
  uint32_t line;
  Slot caller;  // If its function was inlined, the line that called it. The rest describes it.
  Slot symbol;
  Slot first_file;
  uint32_t first_line;
  uint32_t is_local;
  uint64_t unused[3];
};

// The kernel's samples of one thread at one place. docs/format.md explains the fields.
struct alignas(8) KernelSamples {
  static constexpr Kind kKind = Kind::kKernelSamples;
  enum Flags : uint8_t { kInEntryHook = 1, kInRuntime = 2, kInKernel = 4 };

  Record record;
  uint64_t thread;  // 0 for one that has no record.
  uint64_t node;    // Where the cursor was soon after, if in the same function.
  uint64_t weight_ns;
  uint32_t key;  // Of the nearest function with hooks; see abi::key_of. 0 if there is none.
  Slot line;
  Slot call;  // These four are texts.
  Slot call_library;
  Slot inner;
  Slot inner_library;
  uint8_t phase;
  uint8_t flags;
  uint16_t unused[3];
};

// The linker has inlined a function, with its hooks. Kernel samples cannot tell it from its host.
struct alignas(8) SharedCode {
  static constexpr Kind kKind = Kind::kSharedCode;
  Record record;
  uint32_t key;
  uint32_t inlined_key;
  uint64_t unused[6];
};

// One size, so that a sampler can rewrite any of them in place.
inline constexpr size_t kSampleRecordSize = 64;
static_assert(sizeof(Samples) == 72 && sizeof(NodeSamples) == kSampleRecordSize &&
              sizeof(Stall) == kSampleRecordSize && sizeof(ThreadSamples) == kSampleRecordSize &&
              sizeof(SlowSamples) == kSampleRecordSize && sizeof(Slice) == kSampleRecordSize &&
              sizeof(LibraryName) == kSampleRecordSize && sizeof(Text) == kSampleRecordSize &&
              sizeof(SourceLine) == kSampleRecordSize &&
              sizeof(KernelSamples) == kSampleRecordSize &&
              sizeof(SharedCode) == kSampleRecordSize);

}  // namespace callcap::format
