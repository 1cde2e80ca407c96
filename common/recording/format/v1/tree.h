// The records of format 1 that later versions lay out otherwise. Only the reader uses them.
#pragma once

#include "common/recording/format/files.h"

namespace callcap::format::v1 {

enum NodeFlags : uint16_t {
  kUntimed = 2,       // Some calls read no clock.
  kUnwantedPath = 8,  // These two repeat what its function's flags say.
  kKeptPath = 64,
};

// One call path. Its calls are those counted here plus those in the cells that lead to it. The
// words without a name were of use to the runtime alone.
struct alignas(8) Node {
  Record record;
  uint64_t unnamed;
  uint64_t function_id;
  uint64_t unnamed2;
  uint64_t calls;
  uint64_t self_ticks;
  uint64_t intervals;  // Summed into self_ticks; each holds the cost of one timed hook.
  uint64_t thread;
  uint64_t unnamed3;
  uint16_t flags;
  uint64_t longest_ticks;
  uint64_t parent;
  uint64_t function;  // 0 in the root and in "[other paths]".
  uint64_t unnamed4;
};

// As a handle, a cell's address stands for a hot path. The cell for that path's calls of a function
// lies abi::column_of cells after the handle.
struct alignas(8) Cell {
  static constexpr int32_t kCounts = 1;

  uint32_t key;
  int32_t node;  // Handle: twice the distance to its node, plus kCounts if it is for recording.
  uint64_t calls;
  uint64_t callee;  // Call: the callee's handle.
  uint64_t owner;

  [[nodiscard]] int64_t bytes_to_node() const {
    return int64_t{node >> 1} * static_cast<int64_t>(kRecordAlignment);
  }
};

struct alignas(8) CellChunk {
  Record record;
  uint64_t older;
  uint32_t cell_count;
  uint32_t cells_offset;
};

// Calls from `from` are counted in `to`, which lies on the path to it.
struct alignas(8) FoldLink {
  Record record;
  uint64_t from;
  uint64_t to;
};

// The start of a thread's record. The rest is as in format::Thread.
struct alignas(8) ThreadPosition {
  Record record;
  uint64_t handle;  // Of the current path. If it points outside the file, `node` is that path.
  uint64_t node;
  uint32_t
      external_call;  // Its number in the low byte; above that, the low bits of its caller's id.
};

static_assert(sizeof(Node) == 112 && sizeof(Cell) == 32);

}  // namespace callcap::format::v1
