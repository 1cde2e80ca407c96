// Puts hot calls on the fast path: gives each a cell in its caller's row, and arms it.
#pragma once

#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// By then the thunks have cost a path about as much as giving it a cell does.
inline constexpr uint8_t kCallsToProveHot = 16;
// As a node's heat: a sibling has its column.
inline constexpr uint8_t kColumnIsTaken = UINT8_MAX;
// As a node's heat, which then rises no more: each call must be checked. Other nodes skip it.
inline constexpr uint8_t kMayBeCallback = 2;
// As a node's heat: another has taken its place.
inline constexpr uint8_t kIsReplaced = UINT8_MAX - 1;

// One whose column is taken tries again whenever its calls have doubled.
inline bool wants_cell(const Node& node) {
  constexpr uint64_t kCallsForSecondTry = 1024;
  if (node.heat != kColumnIsTaken) return node.heat >= kCallsToProveHot && node.heat != kIsReplaced;
  return node.calls >= kCallsForSecondTry && (node.calls & (node.calls - 1)) == 0;
}

// For a path that has no row of its own. Nothing in it is armed.
inline Cell* empty_row() { return reinterpret_cast<Cell*>(process.header) - abi::kColumns; }

inline void point_at_row(Cell& cell, const Cell* row) {
  const auto bytes =
      static_cast<intptr_t>(reinterpret_cast<uintptr_t>(row) - reinterpret_cast<uintptr_t>(&cell));
  store(cell.row, static_cast<int32_t>(bytes / intptr_t{abi::kRowUnit}));
}

// Then its cells lead to the node itself, and never become current.
inline bool has_line_table(const Node& node) { return node.function.get()->block_counters != 0; }

// Lets the inline hooks count calls of `callee` from `from` until the thread's stamp is no longer
// `stamp`, which was read before `recording`. Null if the call has to do without a cell for now.
Cell* arm_call(Thread& thread, Cell& from, Node& callee, bool recording, uint32_t stamp);

// Its next call takes the thunk, and finds it with this heat.
void disarm(Node& node, uint8_t heat);

// Gives the node and all its cells a flag that the hooks read: kMustJump or kWatched.
void add_flag(Node& node, Node::Flags flag);
inline void watch(Node& node) { add_flag(node, Node::kWatched); }

inline void count_in(Cell& cell) { add_unlocked(reinterpret_cast<uint64_t&>(cell), 1); }

}  // namespace callcap::runtime
