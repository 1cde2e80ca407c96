// Grows a thread's call tree.
#pragma once

#include "runtime/core/functions.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

inline Node& target_of(Node& node) { return node.is(Node::kLink) ? *node.callees.get() : node; }

inline bool is_call_of(const Node& node, uint64_t id) {
  return node.hash == abi::hash_of(id) && node.function.get() != nullptr &&
         node.function.get()->id == id;
}

inline bool have_same_function(const Node& a, const Node& b) {
  return a.function.get() != nullptr && b.function.get() != nullptr &&
         a.function.get()->id == b.function.get()->id;
}

// The program opens and closes its nodes itself. No compiler has made hooks for it.
inline bool is_opened_by_hand(const Function& function) {
  return (function.flags & abi::kCompilerMask) == 0;
}

// The node that counts calls of `callee` from `caller`: a child, a link to where the recursion
// folds, or an entry under "[other paths]". Null if there is no memory for any of those.
Node* find_or_add_path(Thread& thread, Node& caller, const Callee& callee);

// Adds a node that is no link, and that takes the later calls of any link. Null if there is no
// memory.
Node* add_own_path(Thread& thread, Node& caller, Function& function);

// Rebuilds the path to a node of another tree: a parent process's, or that of a thread which a
// fiber ran on before. No call is counted.
Node& adopt_path(Thread& thread, const Node& foreign);

// Fills in a zeroed node, and lets readers see it. `parent` and `function` may be null.
void publish_node(Thread& thread, Node& node, Node* parent, Function* function, uint8_t flags);

// Flags that every node gets.
[[gnu::visibility("hidden")]] inline constinit uint8_t flags_for_hooks = 0;

}  // namespace callcap::runtime
