// A call that is open holds on to its block counters, so whoever stops or starts a thread has to
// find them. Calls that begin later see to their own.
#pragma once

#include "common/recording/shared/process_view.h"

namespace callcap {

// Makes them count exactly if the thread records.
void follow_stopwatch(const format::Thread& thread, format::BlockCounts& counts);

// Null if the node has none.
format::BlockCounts* block_counts_of(const ProcessView& process, const format::Node& node);

// Visits those of each call that may be open, and perhaps others.
template <class Visit>
void for_each_open_block_counts(const ProcessView& process, const format::Thread& thread,
                                const format::Cell* current, Visit visit) {
  using format::Node;
  if (process.header()->counts_blocks == 0 || current == nullptr) return;
  const format::CellUse* use = process.use_of(*current);
  const Node* node = process.record_at<Node>(
      process.address_of(use != nullptr ? static_cast<const void*>(use->node.get()) : current));
  bool hides_calls = false;
  // Addresses fall, so a bad file cannot loop.
  for (const Node* below = nullptr; node != nullptr && (below == nullptr || node < below);
       below = node, node = process.follow(node->parent)) {
    if (format::BlockCounts* counts = block_counts_of(process, *node)) visit(*counts);
    const format::Function* function = process.follow(node->function);
    hides_calls |= (function != nullptr && function->reach == format::Function::Reach::kRecurs) ||
                   process.address_of(node) == thread.other_paths.address();
  }
  if (!hides_calls) return;
  size_t left = load(process.header()->used) / sizeof(Node);
  for (const auto* link = &thread.newest_folded; left > 0; --left) {
    auto* counts = process.record_at<format::BlockCounts>(process.address_of(link->get()));
    if (counts == nullptr) return;
    visit(*counts);
    link = &counts->older_folded;
  }
}

}  // namespace callcap
