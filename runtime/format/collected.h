// The records of the optional parts: measures, counters, traces and allocations.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/recording.h"

namespace callcap::format {

// The options of --prof, as a process header holds them.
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

// Records refer to others by their offset in the file, in units of kRecordAlignment. 0 is none.
using Place = uint32_t;

// A thread's newest entries. Entry n is at index n modulo the capacity, from `entries_offset` on.
struct alignas(8) Ring {
  static constexpr Kind kKind = Kind::kRing;
  Record record;
  uint64_t written;
  uint32_t capacity;
  uint32_t entries_offset;
  uint64_t unused;
};

// Each kind of entry ends in a stamp: its number plus 1, written last.
struct alignas(8) LogEntry {
  enum class Type : uint8_t { kStart, kStop, kNote, kInteger, kReset, kSigned, kUnsigned, kReal };

  int64_t time_ns;
  uint64_t value;  // Nanoseconds, an integer or the bits of a double, by type.
  Place measure;
  uint32_t tid;
  uint16_t id;  // Of an incident; 0 for all.
  Type type;
  uint8_t has_value;
  uint32_t stamp;
};

struct alignas(8) TraceEvent {
  enum class Type : uint8_t { kEnter, kExit, kArgument, kResult };

  uint64_t ticks;
  uint64_t
      value;  // The thread's clock at the call's entry, 0 if unknown; or an argument or result.
  Place node;
  Place caller;
  uint32_t tid : 24;
  Type type : 8;
  uint32_t stamp;
};

struct alignas(8) Statistics {
  uint64_t count;
  uint64_t samples;  // One fewer than the count, for notes.
  double sum;
  double squares;  // Of the samples' distances from their mean.
  double smallest;
  double largest;
};

// A named value. Its name and description follow at `strings_offset`, each ending in NUL.
struct alignas(8) Measure {
  static constexpr Kind kKind = Kind::kMeasure;
  enum class Source : uint8_t { kIncident, kApiCall, kPerfLog };

  Record record;
  Source source;
  uint8_t higher_is_better;
  uint16_t strings_offset;
  char unit[20];
  Statistics current;
  Statistics closed;  // From before an Msr_Terminate, or of a destroyed CmPerfStatistics.
};

struct alignas(8) Allocations {
  uint64_t blocks;
  uint64_t bytes;
  uint64_t freed_blocks;  // Of those, by any thread.
  uint64_t freed_bytes;
};

// A node's optional self values.
struct alignas(8) NodeValues {
  static constexpr Kind kKind = Kind::kNodeValues;
  Record record;
  Ref<Node> node;
  Ref<NodeValues> older;
  uint64_t uncounted;  // A bit for each counter that began during the node's open call.
  Allocations allocations;
  uint64_t counters[kMaxCounters];
};

// The name follows. It is empty for a size class, whose id is the power of two that it reaches.
struct alignas(8) AllocatedType {
  static constexpr Kind kKind = Kind::kAllocatedType;
  Record record;
  uint64_t id;
  Ref<AllocatedType> next_in_bucket;
  Allocations allocations;
};

// The live blocks at one moment. `count` entries follow.
struct alignas(8) HeapDump {
  static constexpr Kind kKind = Kind::kHeapDump;
  struct Entry {
    Ref<Node> node;
    uint64_t blocks;
    uint64_t bytes;
  };

  Record record;
  int64_t time_ns;
  uint64_t count;
  char label[kMaxCommentBytes + 1];
};

// A pattern of --methods, --classes, --start-at or --stop-at follows.
struct alignas(8) Pattern {
  static constexpr Kind kKind = Kind::kPattern;
  enum class Use : uint32_t { kMethods, kClasses, kStartAt, kStopAt };

  Record record;
  Use use;
  uint32_t matched;
};

static_assert(sizeof(Ring) == 32 && sizeof(LogEntry) == 32 && sizeof(TraceEvent) == 32);
static_assert(sizeof(Measure) == 128 && sizeof(NodeValues) == 192 && sizeof(AllocatedType) == 56);
static_assert(sizeof(HeapDump) == 280 && sizeof(HeapDump::Entry) == 24 && sizeof(Pattern) == 16);

}  // namespace callcap::format
