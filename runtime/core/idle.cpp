#include "runtime/core/idle.h"

#include "runtime/base/on_demand.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {
namespace {

struct alignas(64) IdleRow {
  Cursor cursor;
  uint64_t block_counters[abi::kMostBlockCounters];
  Cell cells[abi::kColumns];
};

// Threads that share a row slow each other down. A new thread mostly gets the thread pointer of one
// that has ended, and so its row.
constexpr uint32_t kIdleRows = 64;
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

IdleRow& take_row() {
  const uint32_t index = choose_row();
  IdleRow* further = index != 0 ? further_rows[index - 1].make() : nullptr;
  IdleRow& row = further != nullptr ? *further : first_row;
  row.cursor.timing_stamp = 1;
  for (Cell& cell : row.cells) {
    point_at_row(cell, row.cells);
    cell.flags = abi::kMustJump;  // Without a tree, no chain of tail calls is known to end.
  }
  return row;
}

}  // namespace

Cursor& cursor_with_spare_counters() {
  first_row.cells->flags = abi::kMustJump;
  spare_cursor.current.set(first_row.cells);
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

}  // namespace callcap::runtime
