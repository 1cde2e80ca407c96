// Keeps recursion from growing a tree without end. docs/design.md says what stays exact.
#pragma once

#include "common/recording/format/folding.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {

struct Recursion {
  bool repeats = false;    // The function is on the path already.
  Node* target = nullptr;  // The call folds onto this.
};

// For a call that `caller` has no node for.
Recursion find_recursion(Thread& thread, Node& caller, Function& callee);

// The node on the path that has the same function and caller, and that the call can fold onto at no
// loss. Past a function's first appearance it would lose that function's total time.
Node* find_same_call(Node& caller, const Function& callee);

inline bool is_fold(const Node& node) { return is_call_of(node, format::kFoldId); }

inline bool is_shared_link(const Node& node) {
  return node.is(Node::kLink) && is_fold(*node.callees.get()->parent.get());
}

// A link has no values, so that place is free.
inline uint32_t& long_calls_of(Node& link) { return reinterpret_cast<uint32_t&>(link.values); }

}  // namespace callcap::runtime
