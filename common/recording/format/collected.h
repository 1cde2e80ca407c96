// The records of the optional parts: measures, counters, traces and allocations.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/abi/notes.h"
#include "common/recording/format/tree.h"
#include "common/recording/terms/statistics.h"

namespace callcap::format {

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
  int64_t time_ns;
  uint64_t value;  // Nanoseconds, an integer or the bits of a double, by type.
  Place measure;
  uint32_t tid;
  uint16_t id;  // Of an incident; 0 for all.
  LogType type;
  uint8_t has_value;
  uint32_t stamp;
};

struct alignas(8) TraceEvent {
  enum class Type : uint8_t {
    kEnter,
    kExit,
    kArgument,
    kResult,
    kJump,  // The call ends in a tail call, and will have no exit of its own.
    // Once a process has fibers, one of these comes before each entry and end, with an address on
    // its stack: the one of a fiber that it begins, most likely the thread's own, or another.
    kNewStack,
    kOwnStack,
    kOtherStack,
  };

  uint64_t ticks;
  uint64_t
      value;  // The thread's clock at the call's entry, 0 if unknown; or an argument or result.
  Place node;
  Place caller;
  uint32_t tid : 24;
  Type type : 8;
  uint32_t stamp;
};

// A named value. Its name and description follow at `strings_offset`, each ending in NUL.
struct alignas(8) Measure {
  static constexpr Kind kKind = Kind::kMeasure;

  Record record;
  MeasureSource source;
  uint8_t higher_is_better;
  uint16_t strings_offset;
  char unit[20];
  Statistics current;
  Statistics closed;  // From before an Msr_Terminate, or of a destroyed CmPerfStatistics.
};

// A node's optional self values.
struct alignas(8) NodeValues {
  static constexpr Kind kKind = Kind::kNodeValues;
  Record record;
  Ref<Node> node;
  Ref<NodeValues> older;
  uint32_t uncounted;   // A bit for each counter that began during the node's open call.
  uint16_t phase;       // As in a node. A copy of kind kSavedValues stands for them until
  uint16_t next_phase;  // they next changed.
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

// The pattern's text follows.
struct alignas(8) Pattern {
  static constexpr Kind kKind = Kind::kPattern;

  Record record;
  abi::PatternUse use;
  uint32_t matched;
};

static_assert(sizeof(Ring) == 32 && sizeof(LogEntry) == 32 && sizeof(TraceEvent) == 32);
static_assert(sizeof(Measure) == 128 && sizeof(NodeValues) == 192 && sizeof(AllocatedType) == 56);
static_assert(sizeof(HeapDump) == 280 && sizeof(HeapDump::Entry) == 24 && sizeof(Pattern) == 16);

}  // namespace callcap::format
