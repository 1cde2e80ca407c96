// Rows overlap, so that few cells lie unused between the hot ones: a large program is short of
// cache. A cell is bound to one call for good, so its count never moves and a kill cannot split a
// move. Each claim is one atomic step, so signals stay unblocked.
#include "runtime/core/fast_path.h"

#include "runtime/core/bursts.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/current.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

using format::CellChunk;
using format::CellUse;

constexpr uint32_t kFirstRows = 256;
constexpr uint32_t kMostRows = 16384;
// A path with more callees than this gets a row that no other overlaps.
constexpr uint32_t kMostCalleesInSharedRow = 64;
constexpr uint8_t kMissesBeforeMove = 8;
constexpr uint32_t kFarthestLookBack = 512;

Cell* row_of(Cell& cell) {
  return reinterpret_cast<Cell*>(reinterpret_cast<char*>(&cell) +
                                 intptr_t{load(cell.row)} * intptr_t{abi::kRowUnit});
}

uint32_t column_of(const Node& node) { return node.hash % abi::kColumns; }

uint8_t add_flags(Cell& cell, uint8_t flags) {
  return __atomic_fetch_or(&cell.flags, flags, __ATOMIC_RELAXED);
}

uint32_t rows_in(const CellChunk& chunk) { return chunk.cell_count - abi::kColumns; }

CellChunk* add_chunk(Thread& thread) {
  const CellChunk* older = thread.newest_chunk.get();
  const uint32_t wanted = older != nullptr ? 2 * older->cell_count : kFirstRows;
  const uint32_t count = abi::kColumns + (wanted < kMostRows ? wanted : kMostRows);
  auto* chunk =
      allocate<CellChunk>(thread, Need::kDetail,
                          count * (sizeof(Cell) + sizeof(CellUse)) + count / 8 + sizeof(uint64_t));
  if (chunk == nullptr) return nullptr;
  chunk->cell_count = count;
  publish(*chunk);
  thread.newest_chunk.set(chunk);
  return chunk;
}

// A bit for each of 32 cells, from `first` on.
uint32_t taken_from(CellChunk& chunk, uint32_t first) {
  const uint32_t* words = chunk.taken() + first / 32;
  return static_cast<uint32_t>((uint64_t{words[1]} << 32U | words[0]) >> first % 32);
}

// No two paths may have the same row, since a key names only the callee.
Cell* claim_row(CellChunk& chunk, uint32_t index) {
  Cell& start = chunk.cells()[index];
  if ((start.flags & Cell::kStartsRow) != 0) return nullptr;
  start.index = static_cast<uint16_t>(index);
  return (add_flags(start, Cell::kStartsRow) & Cell::kStartsRow) == 0 ? &start : nullptr;
}

// Returns the node that has the cell now.
Node* bind(const Thread& thread, Cell& row, Node& callee) {
  CellChunk& chunk = format::chunk_of(row);
  const uint32_t index = row.index + column_of(callee);
  CellUse& use = chunk.uses()[index];
  if (Node* user = use.node.get()) return user;
  Cell& cell = chunk.cells()[index];
  cell.index = static_cast<uint16_t>(index);
  add_flags(cell, Cell::kInChunk | (needs_early_overflows(thread) ? Cell::kOverflowsEarly : 0));
  if (!replace_unlocked(use.node.distance, 0, use.node.distance_to(&callee))) return use.node.get();
  chunk.taken()[index / 32] |= 1U << index % 32;
  use.older.set(callee.cell.get());
  callee.cell.set(&cell);
  if (const auto flags = static_cast<uint8_t>(callee.flags & (Node::kMustJump | Node::kWatched)))
    add_flags(cell, flags);
  return &callee;
}

// The columns that a row should have free.
struct Shape {
  uint32_t count = 0;
  uint32_t lowest = abi::kColumns;
  uint16_t columns[kMostCalleesInSharedRow];
};

Cell* find_shared_row(CellChunk& chunk, const Shape& shape) {
  while (chunk.frontier < rows_in(chunk) && (taken_from(chunk, chunk.frontier) & 1U) != 0)
    ++chunk.frontier;
  const uint32_t frontier = chunk.frontier;
  for (uint32_t first = frontier > shape.lowest ? frontier - shape.lowest : 0;
       first + 32 <= rows_in(chunk); first += 32) {
    uint32_t fits = UINT32_MAX;
    for (uint32_t index = 0; index < shape.count && fits != 0; ++index)
      fits &= ~taken_from(chunk, first + shape.columns[index]);
    for (; fits != 0; fits &= fits - 1) {
      const uint32_t place = first + __builtin_ctz(fits);
      Cell* row = claim_row(chunk, place);
      if (row == nullptr) continue;
      if (place > frontier + kFarthestLookBack) chunk.frontier = place - kFarthestLookBack;
      return row;
    }
  }
  return nullptr;
}

Cell* find_whole_row(CellChunk& chunk) {
  constexpr uint32_t kWords = abi::kColumns / 32;
  uint32_t word = chunk.cell_count / 32;
  while (word > 0 && chunk.taken()[word - 1] == 0) --word;
  for (; word * 32 < rows_in(chunk); ++word) {
    Cell* row = claim_row(chunk, word * 32);
    if (row == nullptr) continue;
    for (uint32_t index = 0; index < kWords; ++index) chunk.taken()[word + index] = UINT32_MAX;
    add_flags(*row, Cell::kStartsWholeRow);
    return row;
  }
  return nullptr;
}

// With room for those of its callees that have been called at least so often.
Cell* place_row(Thread& thread, Node& caller, uint8_t least_heat) {
  if (load(process.low_on_memory)) return nullptr;
  const auto wants_column = [&](const Node& callee) {
    return callee.heat >= least_heat && callee.heat != kColumnIsTaken;
  };
  Shape shape;
  for_each_callee(caller, [&](const Node& callee) {
    if (!wants_column(callee)) return;
    if (shape.count < kMostCalleesInSharedRow)
      shape.columns[shape.count] = static_cast<uint16_t>(column_of(callee));
    if (column_of(callee) < shape.lowest) shape.lowest = column_of(callee);
    ++shape.count;
  });
  const bool is_shared = shape.count <= kMostCalleesInSharedRow;
  Cell* row = nullptr;
  for (CellChunk* chunk = thread.newest_chunk.get(); row == nullptr; chunk = nullptr) {
    if (chunk == nullptr) chunk = add_chunk(thread);
    if (chunk == nullptr) return nullptr;
    row = is_shared ? find_shared_row(*chunk, shape) : find_whole_row(*chunk);
  }
  for_each_callee(caller, [&](Node& callee) {
    if (is_shared && wants_column(callee)) bind(thread, *row, callee);
  });
  point_at_row(as_cell(caller), row);
  return row;
}

// Null if the callee has no cell in it.
Cell* row_with_cell_for(Thread& thread, Node& caller, Node& callee) {
  Cell* row = row_of(as_cell(caller));
  if (row == empty_row()) row = place_row(thread, caller, 2);
  if (row == nullptr) return nullptr;
  Node* user = bind(thread, *row, callee);
  if (user == &callee) {
    // One that was bound under a sampler would never begin a burst.
    const bool is_outdated = needs_early_overflows(thread) &&
                             (row[column_of(callee)].flags & Cell::kOverflowsEarly) == 0;
    Cell* newer = is_outdated ? place_row(thread, caller, 2) : nullptr;
    return newer != nullptr && bind(thread, *newer, callee) == &callee ? newer : row;
  }
  // No other place for the row would help with a sibling. But the hotter one should have the
  // column.
  const bool is_whole_row = (row->flags & Cell::kStartsWholeRow) != 0;
  if (user->heat != kIsReplaced &&
      ((user->parent.get() == &caller && column_of(*user) == column_of(callee)) || is_whole_row)) {
    const bool is_hotter = callee.heat == kColumnIsTaken && !is_whole_row &&
                           callee.calls / 2 > user->calls + load(row[column_of(callee)].count);
    (is_hotter ? *user : callee).heat = kColumnIsTaken;
    if (!is_hotter) return nullptr;
    callee.heat = kCallsToProveHot + kMissesBeforeMove;
  }
  if (callee.heat == kColumnIsTaken) callee.heat = kCallsToProveHot;
  if (++callee.heat < kCallsToProveHot + kMissesBeforeMove) return nullptr;
  callee.heat = kCallsToProveHot;
  row = place_row(thread, caller, 0);
  return row != nullptr && bind(thread, *row, callee) == &callee ? row : nullptr;
}

// Sets a count that overflows early to the calls until its next overflow. `change_to` is as below.
template <class Change>
bool wind_up(Thread& thread, Cell& cell, uint32_t count, Change change_to) {
  using namespace format::early_overflow;
  uint32_t& overflows = format::use_of(cell).overflows;
  const uint32_t overflow = overflow_of(count, load(overflows));
  if (count < kWinding && !change_to(count + kWinding + overflow % 2 * kOdd)) return false;
  replace_unlocked(overflows, overflow, overflow + 1);
  if (overflow != 0) note_overflow(thread);
  return change_to(static_cast<uint32_t>(count % kOdd + calls_at(overflow, cell.index) -
                                         calls_at(overflow + 1, cell.index)));
}

// A cell counts on while its thread is stopped, so it is set back when recording begins again. At
// every step, format::calls_in gives the right number.
bool arm(Thread& thread, Cell& cell, bool recording, uint32_t key) {
  auto& word = reinterpret_cast<uint64_t&>(cell);
  CellUse& use = format::use_of(cell);
  uint64_t seen = load(word);
  const auto change_to = [&](uint64_t wanted) {
    const bool has_changed = replace_unlocked(word, seen, wanted);
    seen = wanted;
    return has_changed;
  };
  const bool counted = (load(cell.flags) & Cell::kCounts) != 0;
  const bool overflows_early = (cell.flags & Cell::kOverflowsEarly) != 0;
  if (seen >> 32U != 0 && (seen >> 32U) % 2 == 0) {
    if (!change_to(static_cast<uint32_t>(seen))) return false;
    if (counted && !overflows_early) ++use.overflows;
  }
  if (counted && !recording) {
    store(use.count_at_stop, static_cast<uint32_t>(seen));
    __atomic_fetch_and(&cell.flags, ~Cell::kCounts, __ATOMIC_RELEASE);
  }
  if (!counted && recording) {
    if (!change_to(use.count_at_stop)) return false;
    add_flags(cell, Cell::kCounts);
  }
  if (overflows_early && recording && static_cast<int32_t>(seen) >= 0 &&
      !wind_up(thread, cell, static_cast<uint32_t>(seen), change_to))
    return false;
  // An overflow of that key would look like none.
  return key != UINT32_MAX && change_to(uint64_t{key} << 32U | static_cast<uint32_t>(seen));
}

}  // namespace

void add_flag(Node& node, Node::Flags flag) {
  if (node.is(flag)) return;
  add_flags(as_cell(node), flag);
  for (Cell* cell = node.cell.get(); cell != nullptr; cell = format::use_of(*cell).older.get())
    add_flags(*cell, flag);
}

void disarm(Node& node, uint8_t heat) {
  node.heat = heat;
  for (Cell* cell = node.cell.get(); cell != nullptr; cell = format::use_of(*cell).older.get()) {
    // An even key is not armed, and holds an overflow.
    if (cell->key % 2 != 0) store(cell->key, 0);
  }
}

Cell* arm_call(Thread& thread, Cell& from, Node& callee, bool recording, uint32_t stamp) {
  Cell* row = row_with_cell_for(thread, *callee.parent.get(), callee);
  if (row == nullptr) return nullptr;
  if (!asks_stack(from)) point_at_row(from, row);
  Cell& cell = row[column_of(callee)];
  point_at_row(cell,
               has_line_table(callee) ? &as_cell(callee) : row_of(as_cell(target_of(callee))));
  return arm(thread, cell, recording, abi::key_of(callee.function.get()->id) * stamp) ? &cell
                                                                                      : nullptr;
}

}  // namespace callcap::runtime
