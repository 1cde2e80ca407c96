#include "runtime/core/idle.h"

#include "runtime/core/fast_path.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {
namespace {

struct alignas(64) IdleRow {
  Cursor cursor;
  uint64_t block_counters[abi::kMostBlockCounters];
  Cell cells[abi::kColumns];
};

// Threads that share one only slow each other down.
constexpr uint32_t kIdleRows = 64;
constinit IdleRow idle_rows[kIdleRows] = {};
constinit uint32_t idle_threads = 0;

constinit Cursor spare_cursor{};

}  // namespace

Cursor& cursor_with_spare_counters() {
  idle_rows[0].cells->flags = abi::kMustJump;
  spare_cursor.current.set(idle_rows[0].cells);
  return spare_cursor;
}

Cursor& go_idle(const abi::Descriptor& callee) {
  auto* row = reinterpret_cast<IdleRow*>(local().cursor);
  if (row < idle_rows || row >= idle_rows + kIdleRows) {
    row = &idle_rows[fetch_add(idle_threads, 1) % kIdleRows];
    row->cursor.timing_stamp = 1;
    for (Cell& cell : row->cells) point_at_row(cell, row->cells), cell.flags = abi::kMustJump;
  }
  store(row->cells[abi::column_of(callee.id)].key, 0);  // Its count may have overflowed.
  row->cursor.current.set(row->cells);
  set_cursor(&row->cursor);
  return row->cursor;
}

}  // namespace callcap::runtime
