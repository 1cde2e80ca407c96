#include "runtime/core/idle.h"

#include "common/recording/format/door.h"
#include "runtime/base/on_demand.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {
namespace {

// It passes for a chunk whose first cells are the block counters, so that each cell has a node.
struct alignas(64) IdleRow {
  Cursor cursor;
  alignas(64) Node node;
  format::CellChunk chunk;
  uint64_t block_counters[abi::kMostBlockCounters];
  Cell cells[abi::kColumns];
  format::CellUse uses[abi::kColumns];
};

// A new thread mostly gets the thread pointer of one that has ended, and so its row.
constexpr uint32_t kIdleRows = format::kDoorSlots;
constinit const void* row_owners[kIdleRows] = {};
constinit uint32_t threads_without_own_row = 0;
constinit IdleRow first_row = {};
constinit OnDemand<IdleRow> further_rows[kIdleRows - 1];
constinit Cursor spare_cursor{};

uint32_t choose_row() {
  const void* thread = __builtin_thread_pointer();
  for (uint32_t index = 0; index < kIdleRows; ++index) {
    if (replace(row_owners[index], nullptr, thread) || load(row_owners[index]) == thread)
      return index;
  }
  return fetch_add(threads_without_own_row, 1) % kIdleRows;
}

IdleRow& own_row() {
  const uint32_t index = own_idle_row();
  IdleRow* further = index != 0 ? further_rows[index - 1].make() : nullptr;
  return further != nullptr ? *further : first_row;
}

// Without a tree, no chain of tail calls is known to end.
Cell& prepare_cell(IdleRow& row, uint32_t column, uint8_t flags) {
  Cell& cell = row.cells[column];
  row.chunk.cell_count = abi::kColumns;
  row.uses[column].node.set(&row.node);
  cell.index = static_cast<uint16_t>(abi::kMostBlockCounters / 2 + column);
  point_at_row(cell, row.cells);
  cell.flags = Cell::kInChunk | Cell::kAsksStack | abi::kMustJump | flags;
  return cell;
}

IdleRow& take_row() {
  IdleRow& row = own_row();
  row.cursor.timing_stamp = 1;
  for (uint32_t column = 0; column < abi::kColumns; ++column) {
    prepare_cell(row, column, 0).key = 0;
  }
  return row;
}

}  // namespace

uint32_t own_idle_row() {
  ThreadState& state = local();
  if (state.idle_row == 0) state.idle_row = static_cast<uint8_t>(choose_row() + 1);
  return state.idle_row - 1;
}

Cursor& cursor_with_spare_counters() {
  spare_cursor.current.set(&prepare_cell(first_row, 0, first_row.cells->flags));
  return spare_cursor;
}

Cursor& go_idle(const abi::Descriptor& callee) {
  Cursor* cursor = local().cursor;
  IdleRow& row = cursor->stamp == 0 ? *reinterpret_cast<IdleRow*>(cursor) : take_row();
  store(row.cells[abi::column_of(callee.id)].key, 0);  // Its count may have overflowed.
  row.cursor.current.set(row.cells);
  set_cursor(&row.cursor);
  return row.cursor;
}

// A function that holds such a cell asks for a better one wherever it may have missed a Start.
Cell& go_idle_for_now(Cursor& cursor, uint32_t stamp, const abi::Descriptor& callee) {
  IdleRow& row = own_row();
  store(prepare_cell(row, abi::column_of(callee.id), abi::kWatched).key,
        abi::key_of(callee.id) * stamp);
  cursor.current.set(&prepare_cell(row, 0, abi::kWatched));
  set_cursor(&cursor);
  return *row.cells;
}

}  // namespace callcap::runtime
