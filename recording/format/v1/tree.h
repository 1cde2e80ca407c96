// The records of a thread's call tree. docs/internals.md draws them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "abi/hooks.h"
#include "recording/format/process.h"

namespace callcap::format {

// The mangled name, the source file, the signature and the external calls follow at
// `strings_offset`, each ending in NUL. The headers in plugin/hooks describe the last two.
struct alignas(8) Function {
  static constexpr Kind kKind = Kind::kFunction;
  Record record;
  uint64_t id;
  uint32_t line;
  uint16_t flags;  // abi::FunctionFlags
  uint16_t strings_offset;
  Ref<Function> next_in_bucket;
  Ref<const char> code_begin;  // Call sites only.
  Ref<const char> code_end;

  [[nodiscard]] const char* strings() const {
    return reinterpret_cast<const char*>(this) + strings_offset;
  }
};

enum NodeFlags : uint16_t {
  kFirstAppearance = 1,  // No ancestor is the same function.
  kUntimed = 2,          // Some calls read no clock, so its time is pooled with its callers'.
  kOtherPaths = 4,       // The node "[other paths]" or one of its children.
  kUnwantedPath = 8,     // These two repeat what its function's flags say.
  kFlipsSwitch = 16,
  kWithoutCell = 32,  // A sibling holds the cell for its parent's calls of it.
  kKeptPath = 64,     // Repeats its function's kKept.
};

struct NodeValues;
struct Ring;

enum RingUse : uint8_t { kTrace, kIncidentLog, kValueLog, kRingUses };

// One call path. Its calls are those counted here plus those in the cells that lead to it.
struct alignas(8) Node {
  static constexpr Kind kKind = Kind::kNode;
  Record record;
  uint32_t slot_mask;  // In bytes.
  uint32_t callees;
  uint64_t function_id;
  Ref<Node*> slots;  // An open-addressed table of callees.
  uint64_t calls;
  uint64_t self_ticks;
  uint64_t intervals;  // Summed into self_ticks; each holds the cost of one timed hook.
  Ref<Thread> thread;
  int32_t handles[2];  // While stopped and while recording, as a distance; 0 if it has none.
  uint16_t flags;
  uint8_t heat;   // Counts calls that read no clock, up to the point where it is hot.
  uint8_t moves;  // How often it got a new handle.
  uint32_t unused;
  uint64_t longest_ticks;
  Ref<Node> parent;
  Ref<Function> function;  // Null in the root and in "[other paths]".
  Ref<NodeValues> values;
  uint64_t sampled_ticks;  // The part of self_ticks from while a sampler was there.
};

// All that the inline hooks touch besides the thread. A cell serves two unrelated purposes.
//
// As a handle, its address stands for a hot path. The cell for that path's calls of a function lies
// at a distance from the handle that depends on the function alone, so paths' cells interleave.
struct alignas(8) Cell {
  static constexpr int32_t kCounts = 1;
  static constexpr uintptr_t kReserved = 1;

  uint32_t key;  // Call: the function's key while calls may skip the thunk, else 0.
  int32_t node;  // Handle: twice the distance to its node, plus kCounts if it is for recording.
  uint64_t calls;
  Ref<Cell> callee;   // Call: the callee's handle, or the caller's plus kReserved.
  Ref<Thread> owner;  // Handle: its thread while exits to it may skip the thunk, else null.

  // Distances are in units of kRecordAlignment.
  [[nodiscard]] int64_t bytes_to_node() const {
    return int64_t{node >> 1} * static_cast<int64_t>(kRecordAlignment);
  }
};

// A bit per cell follows, set where its key or owner may be. The cells start at `cells_offset`.
struct alignas(8) CellChunk {
  static constexpr Kind kKind = Kind::kCellChunk;
  static constexpr uint32_t kCellsPerWord = 32;
  Record record;
  Ref<CellChunk> older;
  uint32_t cell_count;
  uint32_t cells_offset;
  uint32_t next_handle;
  uint32_t unused;

  [[nodiscard]] uint32_t* armed_bits() { return reinterpret_cast<uint32_t*>(this + 1); }
  [[nodiscard]] Cell* cells() {
    return reinterpret_cast<Cell*>(reinterpret_cast<char*>(this) + cells_offset);
  }
};

// Calls from `from` are counted in `to`, which lies on the path to it.
struct alignas(8) FoldLink {
  static constexpr Kind kKind = Kind::kFoldLink;
  Record record;
  Ref<Node> from;
  Ref<Node> to;
};

struct alignas(8) Thread {
  static constexpr Kind kKind = Kind::kThread;
  Record record;
  Ref<Cell> handle;  // Of the current path. If it points outside the file, `node` is that path.
  Ref<Node> node;
  uint32_t external_call;   // See abi::external_call_word.
  uint32_t first_counters;  // A bit for each counter that is older than the thread.
  uint64_t stopwatch;       // See stopwatch.h.
  uint32_t epoch;           // Rises whenever its cells are disarmed.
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
  Ref<char> block_cursor;
  Ref<char> block_end;
  Ref<Thread> next_reusable;
  uint32_t next_block_size;
  uint32_t out_of_memory;
  Ref<CellChunk> newest_chunk;
  uint32_t armed_epoch;  // The epoch that the chunks' bits belong to.
  uint32_t armed_calls;
  uint32_t displaced_calls;  // Hot calls that found their cell taken, since a handle last moved.
  uint32_t untimed_paths;
  Ref<Ring> rings[kRingUses];
  uint64_t entries_without_ring[kRingUses];
  uint64_t allocator_ticks;
  uint64_t name_hash;        // Of the name that the last finished thread here had.
  uint32_t has_mixed_names;  // Threads of different names have shared the tree.
  uint32_t first_function;   // The hash of the one that they all began in.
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
  uint32_t phase;  // The number of the copy of the file that was made at it, or 0.
  uint32_t unused;
};

static_assert(sizeof(Function) == 48 && sizeof(Node) == 120 && sizeof(FoldLink) == 24);
static_assert(sizeof(Thread) == 304 && sizeof(Mark) == 56);
static_assert(sizeof(Cell) == 32 && sizeof(CellChunk) == 32);
static_assert(offsetof(Thread, handle) == abi::kThreadHandle);
static_assert(offsetof(Thread, external_call) == abi::kThreadExternalCall);
static_assert(offsetof(Cell, key) == 0);
static_assert(offsetof(Cell, calls) == abi::kCellCalls);
static_assert(offsetof(Cell, callee) == abi::kCellCallee);
static_assert(offsetof(Cell, owner) == abi::kCellOwner);
static_assert(offsetof(Node, slots) == abi::kCellOwner);
static_assert(sizeof(Cell) == abi::kCellSize);

}  // namespace callcap::format
