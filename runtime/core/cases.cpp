#include "runtime/core/cases.h"

#include "common/base/atomics.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {
namespace {

bool is_case(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr && is_opened_by_hand(*function) && (function->flags & abi::kCase) != 0;
}

}  // namespace

bool is_ended_case(const Node& node) {
  const Function* open = load(open_case);
  return is_case(node) && (open == nullptr || !is_call_of(node, open->id));
}

Node* innermost_case(Node& node) {
  Node* found = &node;
  while (found != nullptr && !is_case(*found)) found = found->parent.get();
  return found;
}

Node& inside_open_case(Thread& thread, Node& node) {
  const Function* open = load(open_case);
  const Node* innermost = open != nullptr ? innermost_case(node) : nullptr;
  if (open == nullptr || (innermost != nullptr && is_call_of(*innermost, open->id))) return node;
  Node* added = find_or_add_path(thread, target_of(node), {.id = open->id, .in_other_tree = open});
  return added != nullptr ? *added : node;
}

}  // namespace callcap::runtime
