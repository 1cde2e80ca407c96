#include "tools/analysis/collected.h"

#include "tools/analysis/extra_values.h"
#include "tools/analysis/trace.h"

namespace callcap::analysis {
namespace {

HeapDump interpret_dump(const reader::RawHeapDump& raw, const RawProcess& process,
                        std::vector<Metric>& metrics) {
  HeapDump dump{.label = raw.label, .tree = {}};
  const size_t bytes = index_in(metrics, Metric::live());
  const size_t blocks = index_in(metrics, Metric::live_blocks());
  for (const auto& entry : raw.entries) {
    Values& values = dump.tree.values(process.add_path_to(entry.node, dump.tree));
    values.extras.add(bytes, static_cast<int64_t>(entry.bytes));
    values.extras.add(blocks, static_cast<int64_t>(entry.blocks));
  }
  return dump;
}

}  // namespace

Collected interpret_collected(const RawProcess& process, const Lifetime& lifetime,
                              std::vector<Metric>& metrics) {
  Collected collected = process.collected;
  collected.has_signatures = !process.signatures.empty();
  collected.trace = find_traced_calls(process, lifetime);
  for (const reader::RawThread& thread : process.threads) {
    collected.heap.allocator_ns +=
        to_whole_ns(static_cast<double>(thread.allocator_ticks) * lifetime.ns_per_tick);
  }
  for (const reader::RawHeapDump& dump : process.heap_dumps)
    collected.heap_dumps.push_back(interpret_dump(dump, process, metrics));

  return collected;
}

}  // namespace callcap::analysis
