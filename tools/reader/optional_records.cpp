#include "reader/optional_records.h"

#include "reader/records.h"

namespace callcap::reader {
namespace {

using format::Kind;

// The whole entries, oldest first. Returns how many more were written.
template <class Entry>
uint64_t read_ring(Bytes file, const RawProcess& process, const RawThread& thread,
                   format::RingUse use, std::vector<Entry>& entries) {
  const RecordView view =
      record_at(file, thread.record.rings[use].address() - process.header.base.address());
  const auto ring = copy_of<format::Ring>(view.bytes);
  if (view.kind != Kind::kRing ||
      ring.entries_offset + uint64_t{ring.capacity} * sizeof(Entry) > view.bytes.size()) {
    return thread.record.entries_without_ring[use];
  }
  for (uint64_t number = ring.written - std::min<uint64_t>(ring.written, ring.capacity);
       number < ring.written; ++number) {
    const Bytes slot =
        view.bytes.subspan(ring.entries_offset + number % ring.capacity * sizeof(Entry));
    const auto entry = copy_of<Entry>(slot);
    // The second look is for a running thread that has begun to overwrite it.
    std::atomic_thread_fence(std::memory_order_acquire);
    if (entry.stamp == static_cast<uint32_t>(number + 1) &&
        copy_of<Entry>(slot).stamp == entry.stamp)
      entries.push_back(entry);
  }
  return ring.written - entries.size();
}

void add_measure(Bytes bytes, uint64_t offset, RawProcess& process) {
  const auto record = copy_of<format::Measure>(bytes);
  Measure measure{.name = text_in(bytes, record.strings_offset),
                  .unit = text_in(record.unit),
                  .description = "",
                  .source = record.source,
                  .higher_is_better = record.higher_is_better != 0,
                  .statistics = record.closed};
  measure.description = text_in(bytes, record.strings_offset + measure.name.size() + 1);
  merge(record.current, measure.statistics);
  process.measure_indexes[offset / format::kRecordAlignment] = process.collected.measures.size();
  process.collected.measures.push_back(std::move(measure));
}

void add_type(Bytes bytes, RawProcess& process) {
  const auto type = copy_of<format::AllocatedType>(bytes);
  std::string name = text_in(bytes, sizeof type);
  if (name.empty())
    name = fmt::format("[up to {} bytes]", format_count(uint64_t{1} << (type.id % 64)));
  add_allocations(type.allocations, process.collected.types[name]);
}

void add_heap_dump(Bytes bytes, RawProcess& process) {
  const auto record = copy_of<format::HeapDump>(bytes);
  RawHeapDump& dump = process.heap_dumps.emplace_back();
  dump.label = text_in(record.label);
  using Entry = format::HeapDump::Entry;
  for (size_t index = 0;
       index < record.count && sizeof record + (index + 1) * sizeof(Entry) <= bytes.size();
       ++index) {
    const auto entry = copy_of<Entry>(bytes.subspan(sizeof record + index * sizeof(Entry)));
    if (const auto node = process.find_node(entry.node.address()))
      dump.entries.emplace_back(*node, entry);
  }
}

void add_pattern(Bytes bytes, RawProcess& process) {
  constexpr const char* kOptions[] = {"--methods", "--classes", "--start-at", "--stop-at"};
  const auto record = copy_of<format::Pattern>(bytes);
  const char* option = kOptions[static_cast<size_t>(record.use) % std::size(kOptions)];
  process.collected.patterns[fmt::format("{} '{}'", option, text_in(bytes, sizeof record))] =
      record.matched != 0;
}

}  // namespace

void parse_optional_records(Bytes file, std::span<const uint64_t> offsets, RawProcess& process) {
  for (const uint64_t offset : offsets) {
    const auto [kind, bytes] = record_at(file, offset);
    if (kind == Kind::kMeasure) add_measure(bytes, offset, process);
    if (kind == Kind::kAllocatedType) add_type(bytes, process);
    if (kind == Kind::kHeapDump) add_heap_dump(bytes, process);
    if (kind == Kind::kPattern) add_pattern(bytes, process);
    if (kind != Kind::kNodeValues) continue;
    const auto values = copy_of<format::NodeValues>(bytes);
    if (const auto node = process.find_node(values.node.address()))
      process.node_values.emplace_back(*node, values);
  }
  for (RawThread& thread : process.threads) {
    process.collected.lost_trace_events +=
        read_ring(file, process, thread, format::kTrace, thread.trace);
    read_ring(file, process, thread, format::kIncidentLog, thread.incident_log);
    read_ring(file, process, thread, format::kValueLog, thread.value_log);
  }
}

}  // namespace callcap::reader
