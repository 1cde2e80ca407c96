#include "runtime/core/block_counts.h"

#include "common/recording/shared/block_counts.h"
#include "runtime/core/current.h"
#include "runtime/core/phases.h"
#include "runtime/core/process.h"
#include "runtime/core/records.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

using format::BlockCounts;

// The rest are linked by the first of their offsets, for which a copy has no other use.
constinit BlockCounts* newest_inherited = nullptr;
constinit bool has_copy_of_parent = false;

BlockCounts*& older_inherited(BlockCounts& counts) {
  return reinterpret_cast<BlockCounts*&>(counts.offset(0));
}

void clear(BlockCounts& counts) {
  for (size_t index = 0; index < counts.count(); ++index) store(counts.live(index), 0);
}

void inherit(BlockCounts& counts) {
  if (exchange(counts.is_inherited, 1) != 0) return;
  clear(counts);
  push_front(newest_inherited, &counts, [&](BlockCounts* rest) { older_inherited(counts) = rest; });
}

void save(Thread& own, BlockCounts& counts, uint8_t phase) {
  bool has_counted = false;
  for (size_t index = 0; index < counts.count(); ++index) has_counted |= counts.live(index) != 0;
  if (!has_counted) return;
  auto* saved = allocate<format::SavedBlockCounts>(own, Need::kExtra, 8 * counts.count());
  if (saved == nullptr) {
    note_unsaved(phase);
    return;
  }
  saved->node.set(&counts.node());
  saved->count = static_cast<uint16_t>(counts.count());
  saved->phase = phase;
  auto* values = reinterpret_cast<uint64_t*>(saved + 1);
  for (size_t index = 0; index < counts.count(); ++index)
    values[index] = BlockCounts::value(load(counts.live(index)), load(counts.offset(index)));
  publish(*saved);
}

void prepare(Thread& own, const Thread& thread, BlockCounts& counts) {
  const auto phase = static_cast<uint8_t>(load(process.header->phase));
  const uint8_t last_phase = load(counts.phase);
  if (last_phase < phase && replace(counts.phase, last_phase, phase) && has_marks())
    save(own, counts, last_phase);
  follow_stopwatch(thread, counts);
}

}  // namespace

Node* allocate_node(Thread& thread, const Function& function, Need need) {
  if (function.block_counters <= 1) return allocate<Node>(thread, need);
  const size_t size = BlockCounts::size_for(function.block_counters - 1);
  auto* counts = allocate<BlockCounts>(thread, need, size - sizeof(BlockCounts) + sizeof(Node));
  if (counts == nullptr) return nullptr;
  // One record becomes two, in an order that leaves readers no gap.
  auto* node = reinterpret_cast<Node*>(reinterpret_cast<char*>(counts) + size);
  node->record.size = sizeof(Node);
  store(counts->record.size, static_cast<uint32_t>(size));
  counts->phase = static_cast<uint8_t>(load(process.header->phase));
  follow_stopwatch(thread, *counts);
  publish(*counts);
  process.header->counts_blocks = 1;
  return node;
}

void note_folded_path(Thread& thread, Node& node) {
  if (process.header->counts_blocks == 0) return;
  for (Node* one = &node; one != nullptr; one = one->parent.get()) {
    BlockCounts* counts = block_counts_of(*one);
    if (counts == nullptr || counts->is_folded != 0 || !replace(counts->is_folded, 0, 1)) continue;
    format::Near<BlockCounts>& newest = thread.newest_folded;
    int32_t seen = 0;
    do {
      seen = load(newest.distance);
      counts->older_folded.set(newest.at(seen));
    } while (!replace_unlocked(newest.distance, seen, newest.distance_to(counts)));
  }
}

void prepare_block_counts(Thread& thread, Node& node) {
  if (BlockCounts* counts = block_counts_of(node)) prepare(thread, thread, *counts);
}

void prepare_open_block_counts(Thread& own, Thread& thread) {
  for_each_open_block_counts(own_process_view(), thread, thread.cursor.current.get(),
                             [&](BlockCounts& counts) { prepare(own, thread, counts); });
}

void inherit_block_counts(format::Process& parent, const Thread& thread, const Cell& current) {
  has_copy_of_parent = true;
  for (BlockCounts* counts = newest_inherited; counts != nullptr; counts = older_inherited(*counts))
    clear(*counts);
  for_each_open_block_counts({&parent, static_cast<size_t>(parent.capacity)}, thread, &current,
                             inherit);
}

void note_adoption(const Node& foreign) {
  const ProcessView view = own_process_view();
  if (view.at<Node>(view.address_of(&foreign)) != nullptr) {
    if (process.header->has_moved_fibers == 0) process.header->has_moved_fibers = 1;
  } else if (has_copy_of_parent) {
    for (auto* node = const_cast<Node*>(&foreign); node != nullptr; node = node->parent.get()) {
      if (BlockCounts* counts = block_counts_of(*node)) inherit(*counts);
    }
  }
}

void collect_inherited_counts() {
  for (BlockCounts* counts = newest_inherited; counts != nullptr;
       counts = older_inherited(*counts)) {
    BlockCounts* own = nullptr;
    for (size_t index = 0; index < counts->count(); ++index) {
      if (load(counts->live(index)) == 0) continue;
      if (own == nullptr) {
        Thread* thread = own_thread();
        if (thread == nullptr) return;
        Node& node = adopt_path(*thread, counts->node());
        if (!have_same_function(node, counts->node())) break;
        own = block_counts_of(node);
        prepare(*thread, *thread, *own);
      }
      add_unlocked(own->live(index), exchange(counts->live(index), 0));
    }
  }
}

}  // namespace callcap::runtime
