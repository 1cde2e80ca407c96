#include "tools/analysis/collected.h"

namespace callcap::analysis {
namespace {

HeapDump interpret_dump(const reader::RawHeapDump& raw, const RawProcess& process,
                        Vocabulary& names) {
  HeapDump dump{.label = raw.label, .tree = {}};
  const size_t bytes = names.add(Metric(Metric::kLive));
  const size_t blocks = names.add(Metric(Metric::kLiveBlocks));
  for (const auto& entry : raw.entries) {
    Values& values = dump.tree.values(process.add_path_to(entry.node, dump.tree));
    values.extras.add(bytes, static_cast<int64_t>(entry.bytes));
    values.extras.add(blocks, static_cast<int64_t>(entry.blocks));
  }
  return dump;
}

}  // namespace

Collected interpret_collected(const RawProcess& process, const Lifetime& lifetime,
                              Vocabulary& names) {
  Collected collected = process.collected;
  collected.has_signatures = !process.signatures.empty();
  for (const reader::RawThread& thread : process.threads) {
    collected.heap.allocator_ns +=
        to_whole_ns(static_cast<double>(thread.allocator_ticks) * lifetime.ns_per_tick);
  }
  for (const reader::RawHeapDump& dump : process.heap_dumps)
    collected.heap_dumps.push_back(interpret_dump(dump, process, names));

  return collected;
}

}  // namespace callcap::analysis
