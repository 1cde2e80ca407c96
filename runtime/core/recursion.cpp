#include "runtime/core/recursion.h"

#include "runtime/core/callee_table.h"
#include "runtime/core/callers.h"
#include "runtime/core/path_marks.h"
#include "runtime/core/stack_samples.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {
namespace {

using Reach = Function::Reach;

// Functions that call each other in any order would get a node for each order. A thread gives them
// so many. After that each recursion gets a few, which is all that a simple one needs.
constexpr uint32_t kMostRecursivePaths = 4096;
constexpr uint8_t kPathsBeforeFolding = 24;

uint64_t id_of(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr ? function->id : 0;
}

bool recurs(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr && function->reach == Reach::kRecurs;
}

// For a function that is on the path. All that stand between its two calls recur with it.
void note_circle(Node& caller, const Function& callee) {
  for (Node* node = &caller;; node = node->parent.get()) {
    // Threads share the function, so it is written only when it changes.
    if (Function* function = node->function.get(); function != nullptr && !recurs(*node))
      store(function->reach, Reach::kRecurs);
    if (is_call_of(*node, callee.id)) return;
  }
}

// The call that began the recursion which `node` is in, or its fold if that lies on the path. It is
// below the nearest function that does not recur, so that one's total stays exact.
Node& start_of_recursion(Node& node) {
  Node* first = &node;
  while (!is_fold(*first) && (recurs(*first->parent.get()) || is_fold(*first->parent.get())))
    first = first->parent.get();
  return *first;
}

Node* add_fold(Thread& thread, Node& start) {
  Function* function = intern_function(
      thread, as_callee({.id = format::kFoldId, .name = format::kFoldName, .file = ""}),
      Need::kDetail);
  if (function == nullptr) return nullptr;
  // What it hides may have been.
  function->was_called_back = 1;
  return add_own_path(thread, start, *function);
}

// The runtime finds the start of a fiber, and the function that has opened a scope, by the path.
bool may_share(Node& caller, const Function& callee, Node& fold) {
  return callee.began_fiber == 0 &&
         (!is_opened_by_hand(callee) || &owner_of(caller) == &owner_of(fold));
}

Node* find_shared_node(Thread& thread, Node& caller, Function& callee, bool repeats) {
  if (thread.recursive_paths < kMostRecursivePaths) {
    ++thread.recursive_paths;
    return nullptr;
  }
  Node& start = start_of_recursion(caller);
  Node* fold = is_fold(start) ? &start : find_callee(start, format::kFoldId);
  // A function may recur on other paths alone, so only a call that repeats begins a fold.
  if (fold == nullptr && repeats) fold = add_fold(thread, start);
  if (fold == nullptr || !may_share(caller, callee, *fold)) return nullptr;
  // Nothing calls a fold, so its heat is free to count with.
  if (fold->heat < kPathsBeforeFolding) {
    ++fold->heat;
    return nullptr;
  }
  if (Node* shared = find_callee(*fold, callee.id)) return shared;
  begin_stack_samples(thread);
  return add_own_path(thread, *fold, callee);
}

}  // namespace

Node* find_same_call(Node& caller, const Function& callee) {
  for (Node* node = &caller; Node* parent = node->parent.get(); node = parent) {
    if (is_call_of(*node, callee.id) && id_of(*parent) == id_of(caller)) return node;
    if (node->is(Node::kFirstAppearance)) break;
  }
  return nullptr;
}

Recursion find_recursion(Thread& thread, Node& caller, Function& callee) {
  // About half of all new paths end in a function that cannot be on them yet.
  if (callee.reach == Reach::kLeaf) return {};
  const bool repeats = is_on_path(thread, caller, callee);
  if (repeats) note_circle(caller, callee);
  Node* target = repeats ? find_same_call(caller, callee) : nullptr;
  if (target == nullptr && callee.reach == Reach::kRecurs && recurs(caller) && !is_fold(caller))
    target = find_shared_node(thread, caller, callee, repeats);
  return {repeats, target};
}

}  // namespace callcap::runtime
