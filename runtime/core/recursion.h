// Keeps recursion from growing a tree without end. docs/design.md says what stays exact.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

struct Recursion {
  bool repeats = false;    // The function is on the path already.
  Node* target = nullptr;  // The call folds onto this, which has the same function and caller.
  format::Near<Node>* shared = nullptr;  // Wants the new node, for later calls to fold onto.
};

// For a call that `caller` has no node for.
Recursion find_recursion(Thread& thread, Node& caller, Function& callee);

}  // namespace callcap::runtime
