// Grows a thread's call tree.
#pragma once

#include "runtime/core/functions.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// The node that counts calls of `callee` from `caller`: a child, an ancestor that the recursion
// folds onto, or an entry under "[other paths]". Null if there is no memory for any of those.
Node* find_or_add_path(Thread& thread, Node& caller, const Callee& callee);

// Rebuilds the path to a node of another tree: a parent process's, or that of a thread which a
// fiber ran on before. No call is counted.
Node* adopt_path(Thread& thread, const Node& foreign);

inline Node* own_node(Thread& thread, Node* node) {
  if (node->thread.pointer == &thread) [[likely]] {
    return node;
  }
  return adopt_path(thread, *node);
}

}  // namespace callcap::runtime
