// A thread's current path: the handle that the inline hooks move, or the node if it has none.
#pragma once

#include <cstdint>

#include "base/atomics.h"
#include "recording/format/stopwatch.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

inline bool is_recording(const Thread& thread) {
  return format::stopwatch::is_running(load(thread.stopwatch));
}

inline Node& node_of(Cell& handle) {
  return *reinterpret_cast<Node*>(reinterpret_cast<char*>(&handle) + handle.bytes_to_node());
}

// A path has a handle for each state, so that calls made while stopped count in cells of their own.
inline Cell* handle_of(Node& node, bool recording) {
  const intptr_t distance = load(node.handles[recording ? 1 : 0]);
  if (distance == 0) return nullptr;
  return reinterpret_cast<Cell*>(reinterpret_cast<char*>(&node) +
                                 distance * intptr_t{format::kRecordAlignment});
}

// Always in the thread's own tree: exits to any other take the thunk.
inline Node& current_node(const Thread& thread) {
  // The second look is for a signal handler that gave the path a handle in between.
  for (;;) {
    Cell* handle = thread.handle.get();
    if (handle != no_cells) return node_of(*handle);
    Node* node = thread.node.get();
    if (thread.handle.get() == no_cells) return *node;
  }
}

inline void set_current(Thread& thread, Node& node) {
  if (Cell* handle = handle_of(node, is_recording(thread))) {
    thread.handle.set(handle);
    return;
  }
  // Twice, because a signal handler that comes after the first store may overwrite it.
  thread.node.set(&node);
  thread.handle.set(no_cells);
  thread.node.set(&node);
}

}  // namespace callcap::runtime
