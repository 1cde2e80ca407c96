// A cell is bound to one call for good, so its count never moves and a kill cannot split a move.
#include "runtime/core/fast_path.h"

#include "recording/shared/switches.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/current.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

using format::CellChunk;

constexpr uint32_t kFirstHandles = 256;
constexpr uint32_t kMostHandles = 32768;
constexpr uint32_t kPlacesToTry = 64;
constexpr uint8_t kMostMoves = 6;
constexpr uint32_t kDisplacedCallsPerMove = 64;

Cell& cell_for(Cell& handle, const Node& callee) {
  return (&handle)[abi::cell_index_of(callee.function_id)];
}

Cell* reservation_by(Cell& handle) {
  return reinterpret_cast<Cell*>(reinterpret_cast<uintptr_t>(&handle) + Cell::kReserved);
}

bool is_bound(const Cell& cell) {
  return cell.callee.get() != nullptr && (cell.callee.address() & Cell::kReserved) == 0;
}

// Two handles' cells for one function cannot coincide, so the callee says whose a cell is.
bool is_bound_to(const Cell& cell, const Node& callee) {
  return is_bound(cell) && &node_of(*cell.callee.get()) == &callee;
}

bool is_available(const Cell& cell, Cell& handle) {
  return cell.callee.get() == nullptr || cell.callee.get() == reservation_by(handle);
}

// Then no other place for the handle would help.
bool is_held_by_sibling(Cell& handle, const Node& callee) {
  const Cell& cell = cell_for(handle, callee);
  return is_bound(cell) && &cell_for(handle, node_of(*cell.callee.get())) == &cell;
}

bool may_turn_hot(const Node& node) { return node.calls > 4 || node.heat > 4; }

int32_t distance(const void* from, const void* to) {
  return static_cast<int32_t>((static_cast<const char*>(to) - static_cast<const char*>(from)) /
                              intptr_t{format::kRecordAlignment});
}

uint32_t handle_room(const CellChunk& chunk) { return chunk.cell_count - abi::kWindowCells; }

CellChunk* add_chunk(Thread& thread) {
  CellChunk* older = thread.newest_chunk.get();
  const uint32_t wanted = older != nullptr ? 4 * handle_room(*older) : kFirstHandles;
  const uint32_t count = abi::kWindowCells + (wanted < kMostHandles ? wanted : kMostHandles);
  const size_t bitmap_size = count / 8;
  auto* chunk =
      allocate<CellChunk>(thread, Need::kDetail, bitmap_size + kCacheLine + count * sizeof(Cell));
  if (chunk == nullptr) return nullptr;
  const auto start = reinterpret_cast<uintptr_t>(chunk);
  chunk->cells_offset =
      ((start + sizeof *chunk + bitmap_size + kCacheLine - 1) & ~(kCacheLine - 1)) - start;
  chunk->cell_count = count;
  chunk->older.set(older);
  publish(*chunk);
  thread.newest_chunk.set(chunk);
  return chunk;
}

// The first place where the cells of all likely callees are free, or else the best one nearby.
Cell* find_place(CellChunk& chunk, const Node& node) {
  Cell* best = nullptr;
  uint32_t fewest_taken = UINT32_MAX;
  const uint32_t end = chunk.next_handle + (node.callees < abi::kWindowCells ? kPlacesToTry : 1);
  for (uint32_t index = chunk.next_handle;
       index < end && index < handle_room(chunk) && fewest_taken > 0; ++index) {
    Cell& handle = chunk.cells()[index];
    if (handle.node != 0) continue;
    uint32_t taken = 0;
    for_each_callee(node, [&](const Node& callee) {
      if (may_turn_hot(callee) && !is_available(cell_for(handle, callee), handle)) ++taken;
    });
    if (taken < fewest_taken) {
      fewest_taken = taken;
      best = &handle;
    }
  }
  return best;
}

Cell* add_handle(Thread& thread, Node& node, bool recording, const BlockedSignals& /*proof*/) {
  CellChunk* chunk = thread.newest_chunk.get();
  Cell* handle = chunk != nullptr ? find_place(*chunk, node) : nullptr;
  if (handle == nullptr) {
    chunk = add_chunk(thread);
    if (chunk == nullptr) return nullptr;
    handle = find_place(*chunk, node);
  }

  // Moving on by three cells for each one used keeps most of them free.
  ++chunk->next_handle;
  for_each_callee(node, [&](const Node& callee) {
    Cell& cell = cell_for(*handle, callee);
    if (!may_turn_hot(callee) || cell.callee.get() != nullptr) return;
    cell.callee.set(reservation_by(*handle));
    chunk->next_handle += 2;
  });
  store(handle->node, distance(handle, &node) * 2 + (recording ? Cell::kCounts : 0));
  store(node.handles[recording ? 1 : 0], distance(&node, handle));
  return handle;
}

Cell* find_or_add_handle(Thread& thread, Node& node, bool recording) {
  if (Cell* handle = handle_of(node, recording)) return handle;
  if (load(process.low_on_memory)) return nullptr;
  const BlockedSignals blocked;
  Cell* added_by_handler = handle_of(node, recording);
  return added_by_handler != nullptr ? added_by_handler
                                     : add_handle(thread, node, recording, blocked);
}

void note_armed(Thread& thread, const Cell& cell) {
  CellChunk* chunk = thread.newest_chunk.get();
  while (&cell < chunk->cells()) chunk = chunk->older.get();
  const auto index = static_cast<uint32_t>(&cell - chunk->cells());
  __atomic_fetch_or(&chunk->armed_bits()[index / CellChunk::kCellsPerWord],
                    1U << (index % CellChunk::kCellsPerWord), __ATOMIC_SEQ_CST);
}

// Only the thread itself clears bits, so whoever else disarms its cells may be killed at any point.
void disarm_all(Thread& thread) {
  for (CellChunk* chunk = thread.newest_chunk.get(); chunk != nullptr; chunk = chunk->older.get()) {
    for (uint32_t word = 0; word < chunk->cell_count / CellChunk::kCellsPerWord; ++word) {
      uint32_t& bits = chunk->armed_bits()[word];
      if (load(bits) != 0) disarm_cells(*chunk, word, exchange(bits, 0));
    }
  }
  thread.armed_calls = 0;
}

// A path that got a new callee after its handle may find that callee's cell taken by another path.
// Cells that lead to the old handle must then be armed anew, so a move waits until misses have cost
// about as much.
Cell* move_if_worthwhile(Thread& thread, Node& caller, Cell& handle, const Node& callee,
                         bool recording) {
  if (caller.moves >= kMostMoves || load(process.low_on_memory) ||
      ++thread.displaced_calls < kDisplacedCallsPerMove + thread.armed_calls) {
    return &handle;
  }
  if (is_held_by_sibling(handle, callee)) return &handle;
  const BlockedSignals blocked;
  thread.displaced_calls = 0;
  ++caller.moves;
  disarm_all(thread);
  return add_handle(thread, caller, recording, blocked);
}

}  // namespace

Cell* arm_call(Thread& thread, Node& caller, Node& callee, bool recording, uint32_t epoch) {
  if ((callee.flags & format::kWithoutCell) != 0 && recording && callee.parent.get() == &caller) {
    Cell* handle = handle_of(caller, recording);
    if (handle != nullptr && handle->owner.get() != nullptr) return handle;
  }
  if (thread.armed_epoch != epoch) {
    thread.armed_epoch = epoch;
    disarm_all(thread);
  }
  Cell* handle = find_or_add_handle(thread, caller, recording);
  if (handle == nullptr) return nullptr;
  if (const Cell& cell = cell_for(*handle, callee);
      !is_bound_to(cell, callee) && !is_available(cell, *handle)) {
    handle = move_if_worthwhile(thread, caller, *handle, callee, recording);
  }
  Cell* target = find_or_add_handle(thread, callee, recording);
  if (handle == nullptr || target == nullptr) return nullptr;

  Cell& cell = cell_for(*handle, callee);
  Cell* found = cell.callee.get();
  const bool has_cell = (is_bound_to(cell, callee) || is_available(cell, *handle)) &&
                        replace(cell.callee.pointer, found, target);
  if (!has_cell && recording && callee.parent.get() == &caller &&
      is_held_by_sibling(*handle, callee))
    callee.flags |= format::kWithoutCell;
  if (!has_cell && handle->owner.get() != nullptr) return handle;
  note_armed(thread, *handle);
  exchange(handle->owner.pointer, &thread);
  if (has_cell) {
    ++thread.armed_calls;
    note_armed(thread, cell);
    exchange(cell.key, abi::key_of(callee.function_id));
  }
  if (load(thread.epoch) == epoch) return handle;
  if (has_cell) store(cell.key, 0);
  handle->owner.set(nullptr);
  return nullptr;
}

}  // namespace callcap::runtime
