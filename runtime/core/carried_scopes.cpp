#include "runtime/core/carried_scopes.h"

#include "common/recording/shared/switches.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/process.h"
#include "runtime/core/thread_state.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

bool has_ended(OpenPairs* open, const Node& node) {
  const Function* function = node.function.get();
  if (function == nullptr || function->was_carried == 0) return false;
  for (size_t index = 0; open != nullptr && index < open->count; ++index) {
    if (have_same_function(*(*open)[index].node, node)) return false;
  }
  return true;
}

bool is_inside(const Node& scope, const Node& current) {
  for (const Node* node = &current; node != nullptr; node = node->parent.get()) {
    if (have_same_function(*node, scope)) return true;
  }
  return false;
}

// The count at a mark is saved, and can no longer move. The sampler's coming begins a phase too.
bool was_counted_since_last_mark(const Thread& thread, const OpenPair& pair) {
  if (pair.phase == 0) return false;
  for (uint32_t phase = pair.phase; phase <= thread.phase; ++phase) {
    if (load(process.header->sampler_changes[phase]) == 0) return false;
  }
  return true;
}

// Its call goes along, to stand on the same row as its time.
void move_under(Thread& thread, Node& caller, OpenPair& pair) {
  const Function* function = pair.node->function.get();
  Node* node =
      find_or_add_path(thread, target_of(caller), {.id = function->id, .in_other_tree = function});
  if (node == nullptr) return;
  if (was_counted_since_last_mark(thread, pair) && is_own(thread, *pair.node)) {
    prepare_change(thread, *pair.node);
    prepare_change(thread, *node);
    add_unlocked(node->calls, 1);
    add_unlocked(pair.node->calls, UINT64_MAX);
  }
  pair.caller = &caller;
  pair.node = node;
}

}  // namespace

void note_carried_scope(Thread& thread, Node& scope) {
  if (Function* function = scope.function.get()) function->was_carried = 1;
  local().has_carried_scopes = true;
  leave_fast_path(thread);
}

void follow_carried_scopes(Thread& thread) {
  OpenPairs* open = local().open_pairs;
  Node& current = node_of(current_cell(thread));
  Node* node = &current;
  while (has_ended(open, *node) || is_ended_case(*node)) node = node->parent.get();
  node = &inside_open_case(thread, *node);
  for (size_t index = 0; open != nullptr && index < open->count; ++index) {
    OpenPair& pair = (*open)[index];
    if (!pair.is_carried || is_inside(*pair.node, *node)) continue;
    move_under(thread, *node, pair);
    if (pair.caller == node) node = pair.node;
  }
  if (node == &current) return;
  charge(thread, target_of(current));
  set_current(thread, *node);
}

}  // namespace callcap::runtime
