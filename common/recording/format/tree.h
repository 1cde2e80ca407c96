// The records of a thread's call tree. docs/internals.md draws them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/abi/hooks.h"
#include "common/recording/format/early_overflow.h"
#include "common/recording/format/process.h"

namespace callcap::format {

// The mangled name, the source file, the signature, the external calls and the line table follow at
// `strings_offset`, each ending in NUL. plugin/hooks and common/abi/line_table.h describe the last
// three.
struct alignas(8) Function {
  static constexpr Kind kKind = Kind::kFunction;
  Record record;
  uint64_t id;
  uint32_t line;
  uint16_t flags;  // abi::FunctionFlags
  uint16_t strings_offset;

  // The rest is of use to the runtime alone, and older records have less of it.
  Near<Function> next_in_bucket;
  uint8_t short_calls;  // In a row, on any paths.
  // The most on any path so far. It recurs if it has stood between two calls of one function.
  enum class Reach : uint8_t { kLeaf, kCalls, kRecurs } reach;
  uint16_t block_counters;     // Plus 1, if it has a line table.
  Ref<const char> code_begin;  // Of a call site's target, or where its hooks were last found.
  Ref<const char> code_end;
  abi::CallFacts call_facts;
  uint8_t name_bit;         // See abi::CallFacts. Set only if it has tail callees itself.
  uint8_t was_called_back;  // By code without hooks.
  uint8_t began_fiber;
  uint8_t was_carried;  // A scope that has outlived the function which began it.
  uint32_t number;      // They count from 0 in each process.

  [[nodiscard]] const char* strings() const {
    return reinterpret_cast<const char*>(this) + strings_offset;
  }
};

// All that the inline hooks touch besides the cursor: one hot call from one path. A node starts
// with the same `flags`, `external_call` and `row`, so that it can be current in a cell's place.
struct alignas(8) Cell {
  enum Flags : uint8_t {
    kInChunk = 1,  // Never set in a node.
    kCounts = 2,   // It was armed while its thread recorded.
    kStartsRow = 4,
    kStartsWholeRow = 8,   // No other row was placed across it.
    kAsksStack = 16,       // Code without hooks may have moved on since. See core/open_frames.h.
    kOverflowsEarly = 32,  // See early_overflow.h.
  };

  // The hooks add to these two as one word. So a count that overflows makes the key even.
  uint32_t count;
  uint32_t key;  // See abi::key_of. 0 if it is not armed.
  uint8_t flags;
  uint8_t external_call;  // The number of the one that its function is making, from 1; or 0.
  uint16_t index;         // In its chunk.
  int32_t row;            // The distance to the row for its function's calls, in abi::kRowUnit.
};

struct Node;

// What the runtime knows of a cell. It lies apart, so that the hooks' memory stays dense.
struct alignas(8) CellUse {
  Near<Node> node;   // Whose calls it counts, for good.
  Near<Cell> older;  // Another cell of that node, from before its caller's row moved.
  uint32_t overflows;
  uint32_t count_at_stop;
};

// Cells follow, then a CellUse for each, then a bit for each that is taken.
struct alignas(8) CellChunk {
  static constexpr Kind kKind = Kind::kCellChunk;
  Record record;
  uint32_t cell_count;
  uint32_t frontier;  // Cells before it are not worth searching.

  [[nodiscard]] Cell* cells() { return reinterpret_cast<Cell*>(this + 1); }
  [[nodiscard]] CellUse* uses() { return reinterpret_cast<CellUse*>(cells() + cell_count); }
  [[nodiscard]] uint32_t* taken() { return reinterpret_cast<uint32_t*>(uses() + cell_count); }
};

// For a cell in a chunk.
inline CellChunk& chunk_of(Cell& cell) {
  return *(reinterpret_cast<CellChunk*>(&cell - cell.index) - 1);
}
inline CellUse& use_of(Cell& cell) { return chunk_of(cell).uses()[cell.index]; }

// The calls that a cell has counted while its thread recorded.
constexpr uint64_t calls_in(const Cell& cell, const CellUse& use) {
  if ((cell.flags & Cell::kOverflowsEarly) != 0) {
    return early_overflow::calls((cell.flags & Cell::kCounts) != 0 ? cell.count : use.count_at_stop,
                                 use.overflows, cell.index);
  }
  const uint64_t earlier = uint64_t{use.overflows} << 32U;
  if ((cell.flags & Cell::kCounts) == 0) return earlier + use.count_at_stop;
  return earlier + cell.count + (cell.key != 0 && cell.key % 2 == 0 ? uint64_t{1} << 32U : 0);
}

struct NodeValues;
struct Ring;

enum RingUse : uint8_t { kTrace, kIncidentLog, kValueLog, kRingUses };

// One call path. Its calls are those counted here plus those in its cells.
//
// A link is a node that stands for a call which recursion folds onto another node, its target. It
// counts its own calls, but time and callees go to the target. That has the same function and
// caller, or is a shared node: see folding.h.
struct alignas(8) Node {
  static constexpr Kind kKind = Kind::kNode;

  enum Flags : uint8_t {
    kFirstAppearance = 2,  // No ancestor is the same function.
    kUntimed = 4,          // Some calls read no clock, so its time is measured with its callers'.
    kUntimedInThunk = 8,   // Among them are those that `calls` counts.
    kLink = 16,
    kAlwaysTimed = 32,  // It is in "[other paths]", is to be timed, or flips a switch.
    kMustJump = abi::kMustJump,
    kWatched = abi::kWatched,
  };

  Record record;  // The kind's upper 24 bits are its thread's number.
  uint8_t flags;
  uint8_t external_call;
  uint8_t phase;  // The last one in which it changed.
  uint8_t heat;   // Calls that took the thunk for want of a cell, and were found on their path.
  int32_t row;
  Near<Node> parent;
  Near<Function> function;  // Null in the root and in "[other paths]".
  Near<Node> callees;       // The newest, or a table of them. In a link, its target.
  Near<Node> older_sibling;
  uint64_t calls;
  uint64_t self_ticks;
  uint32_t longest;  // In this phase. See shorten_ticks.
  uint32_t hash;     // Of its function.
  Near<Cell> cell;
  Near<NodeValues> values;  // Or its Histogram, which leads to them.

  [[nodiscard]] uint32_t thread_number() const { return static_cast<uint32_t>(record.kind) >> 8U; }
  [[nodiscard]] bool is(Flags flag) const { return (flags & flag) != 0; }
};

// Exact up to 2^31 ticks, and then in steps of 2^20.
constexpr uint32_t shorten_ticks(uint64_t ticks) {
  constexpr uint32_t kLong = 1U << 31U;
  if (ticks < kLong) return static_cast<uint32_t>(ticks);
  return ticks >> 20U < kLong ? kLong | static_cast<uint32_t>(ticks >> 20U) : UINT32_MAX;
}
constexpr uint64_t lengthen_ticks(uint32_t ticks) {
  return ticks >> 31U == 0 ? ticks : uint64_t{ticks << 1U} << 19U;
}

// A node's numbers as they stood from the end of `phase` until it next changed, in `next_phase`.
struct alignas(8) SavedNode {
  static constexpr Kind kKind = Kind::kSavedNode;
  Record record;
  Near<Node> node;
  uint32_t longest;
  uint64_t calls;
  uint64_t fast_calls;  // Those in its cells.
  uint64_t self_ticks;
  uint8_t phase;
  uint8_t next_phase;
};

// The block counters of the node that follows it. Compiled code always adds to the live words,
// which come last, in reverse. Before them, each has a word that makes it stand still while the
// thread is stopped. That is one store, so a kill cannot split it.
struct alignas(8) BlockCounts {
  static constexpr Kind kKind = Kind::kBlockCounts;
  static constexpr uint64_t kStopped = uint64_t{1} << 63U;
  enum class State : uint8_t { kCounting, kChanging, kStopped };

  Record record;
  Near<BlockCounts> older_folded;
  uint8_t phase;  // The last one in which it may have changed.
  State state;
  uint8_t is_folded;  // Its call may be open while it is not on the current path.
  uint8_t is_inherited;

  static constexpr size_t size_for(size_t counters) { return 16 + 16 * counters; }
  [[nodiscard]] size_t count() const { return record.size / 16 - 1; }
  [[nodiscard]] Node& node() { return *reinterpret_cast<Node*>(words() + 2 * count()); }
  [[nodiscard]] uint64_t& live(size_t index) { return words()[2 * count() - 1 - index]; }
  // While it counts, what to take from the live word. Otherwise kStopped plus the count itself.
  [[nodiscard]] uint64_t& offset(size_t index) { return words()[index]; }

  static constexpr uint64_t value(uint64_t live, uint64_t offset) {
    return ((offset & kStopped) != 0 ? offset : live - offset) & ~kStopped;
  }

 private:
  uint64_t* words() { return reinterpret_cast<uint64_t*>(this + 1); }
};

// The counts follow, as they stood from the end of `phase` until they next changed.
struct alignas(8) SavedBlockCounts {
  static constexpr Kind kKind = Kind::kSavedBlockCounts;
  Record record;
  Near<Node> node;
  uint16_t count;
  uint8_t phase;
};

// Where a thread is. The inline hooks find this through thread-local storage.
struct alignas(8) Cursor {
  Ref<Cell> current;      // After a fork or a fiber's move, an exit may leave another tree's here.
  uint32_t stamp;         // Changing it disarms all of the thread's cells at once.
  Near<Cell> at_start;    // What was current when its stopwatch started, until its next event.
  uint32_t timing_stamp;  // While it equals `stamp`, calls need timing by the TSC and nothing else.
  uint32_t thread_number;  // Differs from that of every thread whose frames may reach this one.
};

// What the kernel has counted for a thread, over so many ticks of the machine's clock.
struct alignas(8) Account {
  uint64_t ticks;
  uint64_t user_ns;
  uint64_t system_ns;
  uint32_t sleeps;
  uint32_t preemptions;  // Release 2 left it at 0.
};

// The sampler has seen the thread in a folded recursion, and wants to know what was on its stack.
struct alignas(8) StackRequest {
  // It adds this to the stamp, so that the next entry takes the thunk. The thunk takes it back.
  static constexpr uint32_t kStampStep = 2;

  Near<Node> node;
  uint32_t running_us;
  uint32_t blocked_us;
};

// How a thread without a sampler times some of its hot calls. See runtime/core/bursts.h.
struct alignas(8) Bursts {
  uint64_t last_reading;  // These two are readings of the stopwatch.
  uint64_t interval_start;
  Ref<Cell> interval_cell;  // What was current then.
  int64_t debt_ticks;
  uint16_t events_left;  // Not 0 during a burst.
  uint8_t is_due;
  uint8_t is_long;
  uint8_t overflows;   // Of cells, since the last long one.
  uint8_t are_needed;  // Timing every call has proved too costly.
};

// The intervals from one hook to the next that bursts have timed in one node and phase.
struct alignas(8) Intervals {
  static constexpr Kind kKind = Kind::kIntervals;

  Record record;
  Near<Node> node;
  Near<Intervals> next_in_bucket;
  uint64_t count;  // These two are of the short ones.
  uint64_t ticks;
  uint64_t long_ticks;
  uint8_t phase;
};

// What is left of a block.
struct alignas(8) Room {
  Ref<char> cursor;
  Ref<char> end;
};

struct alignas(8) Thread {
  static constexpr Kind kKind = Kind::kThread;
  Record record;
  Cursor cursor;
  uint64_t stopwatch;  // See stopwatch.h.
  uint32_t flips;      // How often the stopwatch was started or stopped.
  uint32_t tid;
  Ref<Process> process;
  uint64_t last_event;  // On the thread's own clock.
  uint32_t finished;
  uint32_t earlier_threads;  // Finished threads whose tree this one continues.
  Ref<Node> root;
  Ref<Node> other_paths;
  Ref<Thread> older;
  uint64_t lost_calls;
  uint64_t growth_ticks;  // Spent adding paths, and charged to no function.
  Level level;
  char kernel_name[16];
  Room room;
  Ref<Thread> next_reusable;
  uint32_t next_block_size;
  uint32_t out_of_memory;
  Ref<CellChunk> newest_chunk;
  uint32_t seen_stamp;  // When the stamp changes, it looks at these two anew.
  uint8_t phase;
  uint8_t is_sampled;
  uint8_t is_in_runtime;  // It is making room for records, which may block.
  uint8_t is_in_thunk;    // Other than one that only times a call in mode exact.
  uint32_t paths;
  uint32_t untimed_paths;
  Ref<Ring> rings[kRingUses];
  uint64_t entries_without_ring[kRingUses];
  uint64_t allocator_ticks;
  uint64_t name_hash;        // Of the name that the last finished thread here had.
  uint32_t has_mixed_names;  // Threads of different names have shared the tree.
  uint32_t first_function;   // The hash of the one that they all began in.
  Ref<char> workspace;       // Of use to the runtime alone.
  uint32_t first_counters;   // A bit for each counter that is older than the thread.
  Near<BlockCounts> newest_folded;
  Account account;  // Up to when a thread last finished here, or ended the process.
  Account last_reading;

  // Older records end here.
  Room room_for_functions;
  StackRequest stack_request;
  int64_t ticks_to_stack_sample;  // One is due while this is below 0.
  uint32_t recursive_paths;
  uint16_t has_folds;
  uint16_t usual_growth_ticks;  // For one path.
  Bursts bursts;
};

// What changes in a thread, as it stood at the mark that began `phase`.
struct alignas(8) SavedThread {
  static constexpr Kind kKind = Kind::kSavedThread;
  Record record;
  Ref<Thread> thread;
  Ref<Node> current;
  uint64_t stopwatch;
  uint64_t last_event;
  uint64_t growth_ticks;
  uint64_t lost_calls;
  uint32_t finished;
  uint32_t phase;
};

// The comment follows at `comment_offset` and ends in NUL.
struct alignas(8) Mark {
  static constexpr Kind kKind = Kind::kMark;
  Record record;
  int64_t time_ns;
  int64_t marker;
  Ref<Thread> thread;
  uint32_t tid;
  uint32_t comment_offset;
  uint64_t live_bytes;
  uint32_t phase;  // The one that it began, or 0.
  uint32_t unused;
  ClockPair moment;  // When it did.
};

static_assert(sizeof(Function) == 64 && sizeof(Node) == 64 && sizeof(SavedNode) == 48);
static_assert(sizeof(BlockCounts) == BlockCounts::size_for(0) && sizeof(SavedBlockCounts) == 16);
static_assert(sizeof(Thread) == 472 && sizeof(Intervals) == 48 && sizeof(SavedThread) == 64 &&
              sizeof(Mark) == 72);
static_assert(sizeof(Cell) == abi::kCellSize && sizeof(CellUse) == 16 && sizeof(CellChunk) == 16);
static_assert(offsetof(Cursor, stamp) == abi::kCursorStamp && offsetof(Cell, key) == abi::kCellKey);
static_assert(offsetof(Cell, flags) == abi::kCellFlags && offsetof(Node, flags) == abi::kCellFlags);
static_assert(offsetof(Cell, external_call) == abi::kCellExternalCall &&
              offsetof(Node, external_call) == abi::kCellExternalCall);
static_assert(offsetof(Cell, row) == abi::kCellRow && offsetof(Node, row) == abi::kCellRow);

}  // namespace callcap::format
