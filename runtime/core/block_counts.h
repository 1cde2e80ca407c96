// The counters that a function built with --callcap-lines has on each of its paths.
#pragma once

#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Null if it has none.
inline format::BlockCounts* block_counts_of(Node& node) {
  const Function* function = node.function.get();
  if (function == nullptr || function->block_counters <= 1) return nullptr;
  return reinterpret_cast<format::BlockCounts*>(
      reinterpret_cast<char*>(&node) - format::BlockCounts::size_for(function->block_counters - 1));
}

// A zeroed node, with the function's counters in front of it. Null if there is no memory.
Node* allocate_node(Thread& thread, const Function& function, Need need);

// From now on a call on this path may be open while the current path does not show it.
void note_folded_path(Thread& thread, Node& node);

// Before the node's function runs: follows the switches, and saves the counts if a mark was set.
void prepare_block_counts(Thread& thread, Node& node);
// The same for the calls that are open in `thread`. `own` is the calling one.
void prepare_open_block_counts(Thread& own, Thread& thread);

// In a forked child, calls that were open at the fork go on counting in its copy of the parent's
// memory. The first takes note of them, and the second moves their counts to the child's own tree.
void inherit_block_counts(format::Process& parent, const Thread& thread, const Cell& current);
void collect_inherited_counts();

// A fiber's open calls keep the counters that they began with. In a forked child those are
// inherited too. Another thread of the same process may use them at the same time, and the report
// says so.
void note_adoption(const Node& foreign);

}  // namespace callcap::runtime
