// A thread's current path. What is current is a cell, or a node in a cell's place.
#pragma once

#include <cstdint>

#include "common/base/atomics.h"
#include "common/recording/format/stopwatch.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {

inline bool is_recording(const Thread& thread) {
  return format::stopwatch::is_running(load(thread.stopwatch));
}

// A sampler makes a thread so, in whatever mode it began.
inline bool is_adaptive(const Thread& thread) {
  return thread.is_sampled != 0 || config.mode == Mode::kAdaptive;
}

inline Cell& as_cell(Node& node) { return reinterpret_cast<Cell&>(node); }

inline bool asks_stack(const Cell& cell) {
  constexpr uint8_t kBoth = Cell::kInChunk | Cell::kAsksStack;
  return (cell.flags & kBoth) == kBoth;
}

// The node or the link that counts its calls.
inline Node& node_of(Cell& cell) {
  if ((cell.flags & Cell::kInChunk) == 0) return reinterpret_cast<Node&>(cell);
  return *format::use_of(cell).node.get();
}

inline bool is_own(const Thread& thread, const Node& node) {
  return node.thread_number() == thread.cursor.thread_number;
}

// The same path in the thread's own tree.
inline Cell& own_cell(Thread& thread, Cell& cell) {
  if (is_own(thread, node_of(cell))) [[likely]] {
    return cell;
  }
  return as_cell(adopt_path(thread, node_of(cell)));
}

inline void set_current(Thread& thread, Node& node) { thread.cursor.current.set(&as_cell(node)); }

inline Cell& current_cell(Thread& thread) {
  Cell& found = *thread.cursor.current.get();
  Cell& own = own_cell(thread, found);
  if (&own != &found) thread.cursor.current.set(&own);
  return own;
}

// Never a link.
inline Node& current_node(Thread& thread) { return target_of(node_of(current_cell(thread))); }

}  // namespace callcap::runtime
