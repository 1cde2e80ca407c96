#include "reader/collected.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "reader/extra_values.h"
#include "reader/trace.h"

namespace callcap::reader {
namespace {

using format::LogEntry;

LoggedValue interpret_entry(const LogEntry& entry, uint32_t thread, const RawProcess& process) {
  LoggedValue logged;
  logged.time_ns = entry.time_ns;
  logged.thread = thread;
  logged.tid = entry.tid;
  logged.type = entry.type;
  if (const auto found = process.measure_indexes.find(entry.measure);
      found != process.measure_indexes.end())
    logged.measure = found->second;
  const auto set = [&](auto value) {
    logged.value = static_cast<double>(value);
    logged.exact_value = fmt::to_string(value);
  };
  if (entry.has_value == 0) return logged;
  if (entry.type == LogEntry::Type::kReal) {
    set(std::bit_cast<double>(entry.value));
  } else {
    entry.type == LogEntry::Type::kUnsigned ? set(entry.value)
                                            : set(static_cast<int64_t>(entry.value));
  }
  return logged;
}

// The threads' rings of incidents together stand for one ring of the process.
std::vector<LoggedValue> interpret_logs(const RawProcess& process) {
  std::vector<LoggedValue> log;
  const auto add = [&](std::vector<LogEntry> RawThread::* ring) {
    for (uint32_t thread = 0; thread < process.threads.size(); ++thread) {
      for (const LogEntry& entry : process.threads[thread].*ring)
        log.push_back(interpret_entry(entry, thread, process));
    }
  };
  add(&RawThread::incident_log);
  std::ranges::stable_sort(log, {}, &LoggedValue::time_ns);
  log.erase(log.begin(),
            log.end() - std::min<ptrdiff_t>(std::ssize(log), process.header.incident_log_size));
  add(&RawThread::value_log);
  return log;
}

HeapDump interpret_dump(const RawHeapDump& raw, const RawProcess& process,
                        std::vector<Metric>& metrics) {
  HeapDump dump{.label = raw.label, .tree = {}};
  const size_t bytes = index_in(metrics, Metric::live());
  const size_t blocks = index_in(metrics, Metric::live_blocks());
  for (const auto& [node, entry] : raw.entries) {
    Values& values = dump.tree.values(process.add_path_to(node, dump.tree));
    values.extras.add(bytes, static_cast<int64_t>(entry.bytes));
    values.extras.add(blocks, static_cast<int64_t>(entry.blocks));
  }
  return dump;
}

}  // namespace

Collected interpret_collected(const RawProcess& process, const Lifetime& lifetime,
                              std::vector<Metric>& metrics) {
  Collected collected = process.collected;
  collected.log = interpret_logs(process);
  collected.has_signatures = !process.signatures.empty();
  for (uint32_t thread = 0; thread < process.threads.size(); ++thread) {
    add_traced_calls(process, thread, lifetime, collected.trace);
    collected.heap.allocator_ns += to_whole_ns(
        static_cast<double>(process.threads[thread].record.allocator_ticks) * lifetime.ns_per_tick);
  }
  for (const RawHeapDump& dump : process.heap_dumps)
    collected.heap_dumps.push_back(interpret_dump(dump, process, metrics));
  for (const auto& [node, values] : process.node_values)
    add_allocations(values.allocations, collected.heap.all);
  collected.heap.peak_bytes = process.header.heap.peak_bytes;
  return collected;
}

}  // namespace callcap::reader
