// Signals stay unblocked, since blocking them costs more than all the rest. If a handler adds the
// same path meanwhile, it gets two nodes, which readers merge.
#include "runtime/core/tree.h"

#include "runtime/base/per_process.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/path_marks.h"
#include "runtime/core/process.h"
#include "runtime/core/records.h"
#include "runtime/core/recursion.h"
#include "runtime/core/tail_chains.h"

namespace callcap::runtime {
namespace {

struct HotPaths {
  bool is_full;
};

bool is_root(const Node& node) { return node.parent.get() == nullptr; }

// With a `target` it is a link.
Node* add_node(Thread& thread, Node& caller, Function& function, uint8_t flags, Node* target,
               Need need) {
  Node* node = make_room_for_callee(thread, caller, abi::hash_of(function.id), need)
                   ? allocate_node(thread, function, need)
                   : nullptr;
  if (node == nullptr) return nullptr;
  if ((function.flags & (abi::kStartsHere | abi::kStopsHere | abi::kTimed)) != 0)
    flags |= Node::kAlwaysTimed;
  node->callees.set(target);
  publish_node(thread, *node, &caller, &function, flags | (target != nullptr ? Node::kLink : 0));
  if (target != nullptr || &caller == thread.other_paths.get()) note_folded_path(thread, *node);
  add_callee(caller, *node);
  return node;
}

Node* add_path(Thread& thread, Node& caller, const Callee& callee, Need need) {
  // A process that is killed needs this, and it costs a reading of the clock.
  ++thread.paths;
  if (thread.paths < 1024 || thread.paths % 256 == 0) refresh_tick_rate();
  if (Function* calling = caller.function.get();
      calling != nullptr && calling->reach == Function::Reach::kLeaf)
    replace(calling->reach, Function::Reach::kLeaf, Function::Reach::kCalls);
  Function* function = find_function(callee.id);
  Recursion recursion;
  if (function != nullptr) {
    recursion = find_recursion(thread, caller, *function);
  } else {
    function = intern_function(thread, callee, need);
    if (function == nullptr) return nullptr;
  }
  if (callee.from != nullptr) note_if_tail_call(*callee.from, *function);
  Node* node = add_node(thread, caller, *function, recursion.repeats ? 0 : Node::kFirstAppearance,
                        recursion.target, need);
  if (node != nullptr) mark_tail_chain(*node);
  return node;
}

// Once memory is low, one call in so many gets a path. A hot one is soon drawn, and few cold ones
// are.
Node* add_path_if_hot(Thread& thread, Node& caller, const Callee& callee) {
  constexpr uint32_t kCallsPerDraw = 251;
  bool& is_full = per_recording<HotPaths>().is_full;
  if (load(is_full) || ++thread.paths % kCallsPerDraw != 0) return nullptr;
  Node* node = add_path(thread, caller, callee, Need::kHotPath);
  if (node == nullptr) store(is_full, true);
  return node;
}

Node* find_or_add_other_path(Thread& thread, const Callee& callee) {
  Node& other_paths = *thread.other_paths.get();
  if (Node* known = find_callee(other_paths, callee.id)) return known;
  if (thread.out_of_memory != 0) return nullptr;
  Function* function = intern_function(thread, callee, Need::kEssential);
  // Without paths, a chain of tail calls cannot be told from others.
  Node* node = function != nullptr
                   ? add_node(thread, other_paths, *function,
                              Node::kFirstAppearance | Node::kAlwaysTimed | Node::kMustJump,
                              nullptr, Need::kEssential)
                   : nullptr;
  thread.out_of_memory = node == nullptr ? 1 : 0;
  return node;
}

Node* follow(Thread& thread, Node& caller, const Node& foreign) {
  const Function* function = foreign.function.get();
  Node* node =
      function != nullptr
          ? find_or_add_path(thread, caller, {.id = function->id, .in_other_tree = function})
          : nullptr;
  // The call may have left by a jump already, and only this flag explains its missing frame.
  if (node != nullptr && foreign.is(Node::kMustJump)) add_flag(*node, Node::kMustJump);
  return node != nullptr ? node : thread.other_paths.get();
}

}  // namespace

void publish_node(Thread& thread, Node& node, Node* parent, Function* function, uint8_t flags) {
  node.flags = flags | flags_for_hooks;
  node.phase = thread.phase;
  node.parent.set(parent);
  node.function.set(function);
  node.hash = function != nullptr ? abi::hash_of(function->id) : 0;
  point_at_row(reinterpret_cast<Cell&>(node), empty_row());
  store(node.record.kind, static_cast<format::Kind>(static_cast<uint32_t>(Node::kKind) |
                                                    thread.cursor.thread_number << 8U));
}

Node* find_or_add_path(Thread& thread, Node& caller, const Callee& callee) {
  if (Node* known = find_callee(caller, callee.id)) return known;
  const Node* other_paths = thread.other_paths.get();
  const bool has_path =
      &caller != other_paths && caller.parent.get() != other_paths && !load(process.low_on_memory);
  if (Node* node = has_path ? add_path(thread, caller, callee, Need::kDetail) : nullptr)
    return node;
  if (Node* node = &caller != other_paths ? add_path_if_hot(thread, caller, callee) : nullptr)
    return node;
  note_folded_path(thread, caller);
  return find_or_add_other_path(thread, callee);
}

Node* add_own_path(Thread& thread, Node& caller, Function& function) {
  if (load(process.low_on_memory)) return nullptr;
  Node* link = find_callee(caller, function.id);
  const uint8_t flags = (is_on_path(thread, caller, function) ? 0 : Node::kFirstAppearance) |
                        (link != nullptr ? link->flags & (Node::kMustJump | Node::kWatched) : 0);
  Node* node = add_node(thread, caller, function, flags, nullptr, Need::kDetail);
  if (node == nullptr) return nullptr;
  mark_tail_chain(*node);
  if (link != nullptr) {
    replace_callee(caller, *link, *node);
    disarm(*link, kIsReplaced);
  }
  return node;
}

Node& adopt_path(Thread& thread, const Node& foreign) {
  Node* own = thread.root.get();
  if (format::kind_of(foreign.record) != Node::kKind) return *own;  // One of the stand-ins.
  note_adoption(foreign);
  size_t left = 0;
  // The functions that hold those cells then ask for their new ones.
  for (auto* node = const_cast<Node*>(&foreign); !is_root(*node); node = node->parent.get(), ++left)
    watch(*node);

  // Parents lead up and the path is built down. Batches keep the stack small however deep it is.
  constexpr size_t kBatch = 32;
  while (left > 0) {
    const size_t count = left < kBatch ? left : kBatch;
    left -= count;
    const Node* node = &foreign;
    for (size_t skipped = 0; skipped < left; ++skipped) node = node->parent.get();
    const Node* batch[kBatch];
    for (size_t index = count; index-- > 0; node = node->parent.get()) batch[index] = node;
    for (size_t index = 0; index < count; ++index)
      own = follow(thread, target_of(*own), *batch[index]);
  }
  return *own;
}

}  // namespace callcap::runtime
