#include <bit>

#include "common/recording/format/folding.h"
#include "common/recording/format/histogram.h"
#include "common/recording/format/stopwatch.h"
#include "tools/reader/index.h"

namespace callcap::reader {
namespace {

using format::Kind;
using format::LogEntry;
using recording::RecordView;
using MeasureIndexes = std::map<uint64_t, uint32_t>;  // By place.

// The whole entries, oldest first. Returns how many more were written.
template <class Entry>
uint64_t read_ring(const Index& index, const format::Thread& thread, format::RingUse use,
                   std::vector<Entry>& entries) {
  const RecordView view = index.record_at(thread.rings[use].address());
  const auto ring = copy_of<format::Ring>(view.bytes);
  if (view.kind != Kind::kRing ||
      ring.entries_offset + uint64_t{ring.capacity} * sizeof(Entry) > view.bytes.size()) {
    return thread.entries_without_ring[use];
  }
  for (uint64_t number = ring.written - std::min<uint64_t>(ring.written, ring.capacity);
       number < ring.written; ++number) {
    const Bytes slot =
        view.bytes.subspan(ring.entries_offset + number % ring.capacity * sizeof(Entry));
    // A running thread may still be writing it, or have begun to overwrite it.
    const uint32_t stamp = copy_of<Entry>(slot).stamp;
    std::atomic_thread_fence(std::memory_order_acquire);
    const auto entry = copy_of<Entry>(slot);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (stamp == static_cast<uint32_t>(number + 1) && copy_of<Entry>(slot).stamp == stamp)
      entries.push_back(entry);
  }
  return ring.written - entries.size();
}

void add_measure(Bytes bytes, uint64_t offset, MeasureIndexes& indexes, RawProcess& process) {
  const auto record = copy_of<format::Measure>(bytes);
  Measure measure{.name = text_in(bytes, record.strings_offset),
                  .unit = text_in(record.unit),
                  .description = "",
                  .source = record.source,
                  .higher_is_better = record.higher_is_better != 0,
                  .statistics = record.closed};
  measure.description = text_in(bytes, record.strings_offset + measure.name.size() + 1);
  merge(record.current, measure.statistics);
  indexes[offset / format::kRecordAlignment] = process.collected.measures.size();
  process.collected.measures.push_back(std::move(measure));
}

void add_type(Bytes bytes, RawProcess& process) {
  const auto type = copy_of<format::AllocatedType>(bytes);
  std::string name = text_in(bytes, sizeof type);
  if (name.empty())
    name = fmt::format("[up to {} bytes]", format_count(uint64_t{1} << (type.id % 64)));
  add_allocations(type.allocations, process.collected.types[name]);
}

void add_heap_dump(const Index& where, Bytes bytes, RawProcess& process) {
  const auto record = copy_of<format::HeapDump>(bytes);
  RawHeapDump& dump = process.heap_dumps.emplace_back();
  dump.label = text_in(record.label);
  using Entry = format::HeapDump::Entry;
  for (size_t index = 0;
       index < record.count && sizeof record + (index + 1) * sizeof(Entry) <= bytes.size();
       ++index) {
    const auto entry = copy_of<Entry>(bytes.subspan(sizeof record + index * sizeof(Entry)));
    if (const auto node = where.node_at(entry.node.address()))
      dump.entries.push_back({*node, entry.blocks, entry.bytes});
  }
}

void add_pattern(Bytes bytes, RawProcess& process) {
  constexpr const char* kOptions[] = {"--methods",         "--classes",
                                      "--start-at",        "--stop-at",
                                      "--callcap-exclude", "--callcap-exclude-file",
                                      "--callcap-keep",    "--time"};
  const auto record = copy_of<format::Pattern>(bytes);
  const char* option = kOptions[static_cast<size_t>(record.use) % std::size(kOptions)];
  process.collected.patterns[{option, text_in(bytes, sizeof record)}] |= record.matched != 0;
}

void add_mark(const Index& index, Bytes bytes, RawProcess& process) {
  const auto mark = copy_of<format::Mark>(bytes);
  const auto thread = index.thread_at(mark.thread.address());
  if (!thread) {
    ++process.bad_records;
    return;
  }
  const uint32_t first_lost = index.header.first_lost_phase;
  process.marks.push_back({.time_ns = mark.time_ns,
                           .marker = mark.marker,
                           .comment = text_in(bytes, mark.comment_offset),
                           .recording_id = index.header.recording_id,
                           .thread = *thread,
                           .tid = mark.tid,
                           .live_bytes = mark.live_bytes,
                           .phase = first_lost == 0 || mark.phase < first_lost ? mark.phase : 0});
}

void add_node_values(const Index& index, const RecordView& record, uint32_t phase,
                     RawProcess& process) {
  const auto values = copy_of<format::NodeValues>(record.bytes);
  const bool is_latest = record.kind == Kind::kNodeValues;
  const bool stood_then = values.phase < phase && (is_latest || phase <= values.next_phase);
  if (phase != 0 ? !stood_then : !is_latest) return;
  const auto node = index.node_at(values.node.address());
  if (!node) return;
  process.node_values.push_back({*node, values.allocations, std::to_array(values.counters)});
  add_allocations(values.allocations, process.collected.heap.all);
}

void add_octave(const Index& index, const recording::PlacedRecord& record, uint32_t phase,
                RawProcess& process) {
  const auto octave = copy_of<format::Octave>(record.bytes);
  const auto node = index.node_at(index.header.base.address() + octave.node.from(record.offset));
  if (!node || octave.octave >= format::kOctaves || (phase != 0 && octave.phase >= phase)) return;
  for (uint32_t bucket = 0; bucket < format::kBucketsPerOctave; ++bucket) {
    const uint64_t middle = (format::start_of_bucket(octave.octave, bucket) +
                             format::start_of_bucket(octave.octave, bucket + 1)) /
                            2;
    if (octave.counts[bucket] != 0) process.durations[{*node, middle}] += octave.counts[bucket];
  }
}

// A record names its function by a key, and any function on the stack has a node. Walks that broke
// off go under "[other paths]".
void add_stack_samples(const Index& index, uint32_t phase, RawProcess& process) {
  std::unordered_map<uint32_t, FunctionIndex> functions;
  std::map<std::pair<NodeIndex, FunctionIndex>, RawStackSamples> sums;
  for (const recording::PlacedRecord& record : index.records) {
    if (record.kind != Kind::kStackSamples) continue;
    if (functions.empty()) {
      functions = index.functions_by_key(process);
      functions[format::kKeyOfBrokenWalks] = FunctionTable::kOtherPaths;
    }
    const auto samples = copy_of<format::StackSamples>(record.bytes);
    const auto fold = index.node_at(index.header.base.address() + samples.fold.from(record.offset));
    const auto function = functions.find(samples.key);
    if (!fold || !process.nodes[*fold].is_fold || function == functions.end() ||
        samples.count == 0 || (phase != 0 && samples.phase >= phase))
      continue;
    RawStackSamples& sum = sums[{*fold, function->second}];
    sum = {*fold, function->second, sum.count + samples.count, sum.running_us + samples.running_us,
           sum.blocked_us + samples.blocked_us};
  }
  for (const auto& [key, sum] : sums) process.stack_samples.push_back(sum);
}

void add_intervals(const Index& index, uint32_t phase, RawProcess& process) {
  std::map<NodeIndex, RawIntervals> sums;
  for (const recording::PlacedRecord& record : index.records) {
    if (record.kind != Kind::kIntervals) continue;
    const auto timed = copy_of<format::Intervals>(record.bytes);
    const auto node = index.node_at(index.header.base.address() + timed.node.from(record.offset));
    if (!node || (phase != 0 && timed.phase >= phase)) continue;
    RawIntervals& sum = sums[*node];
    sum = {*node, sum.count + timed.count, sum.ticks + timed.ticks,
           sum.long_ticks + timed.long_ticks};
  }
  for (const auto& [node, sum] : sums) process.intervals.push_back(sum);
}

void add_trace(const Index& index, const format::Thread& record, RawThread& thread,
               RawProcess& process) {
  std::vector<format::TraceEvent> events;
  process.collected.lost_trace_events += read_ring(index, record, format::kTrace, events);
  // The stopwatch may have stood still since an entry, so this gives only an estimate.
  const bool tells_entries = thread.is_recording && !process.about.began_waiting;
  for (const format::TraceEvent& event : events) {
    const std::optional<NodeIndex> node = index.node_at_place(event.node);
    if (!node) continue;
    thread.trace.push_back(
        {.type = static_cast<RawTraceEvent::Type>(event.type),
         .tid = event.tid,
         .node = *node,
         .caller = index.node_at_place(event.caller),
         .ticks = format::stopwatch::whole_ticks(event.ticks, index.header.start.ticks),
         .value = event.value});
    if (event.type == format::TraceEvent::Type::kExit && event.value != 0 && tells_entries)
      thread.trace.back().entry_ticks = index.ticks_at(record.stopwatch, event.value);
  }
}

LoggedValue interpret_entry(const LogEntry& entry, uint32_t thread, const MeasureIndexes& indexes) {
  LoggedValue logged;
  logged.time_ns = entry.time_ns;
  logged.thread = thread;
  logged.tid = entry.tid;
  logged.type = entry.type;
  if (const auto found = indexes.find(entry.measure); found != indexes.end())
    logged.measure = found->second;
  const auto set = [&](auto value) {
    logged.value = static_cast<double>(value);
    logged.exact_value = fmt::to_string(value);
  };
  if (entry.has_value == 0) return logged;
  if (entry.type == LogType::kReal) {
    set(std::bit_cast<double>(entry.value));
  } else {
    entry.type == LogType::kUnsigned ? set(entry.value) : set(static_cast<int64_t>(entry.value));
  }
  return logged;
}

// The threads' rings of incidents together stand for one ring of the process.
std::vector<LoggedValue> read_logs(const Index& index, const MeasureIndexes& indexes) {
  std::vector<LoggedValue> log;
  const auto add = [&](format::RingUse use) {
    for (uint32_t thread = 0; thread < index.threads.size(); ++thread) {
      std::vector<LogEntry> entries;
      read_ring(index, index.threads[thread], use, entries);
      for (const LogEntry& entry : entries) log.push_back(interpret_entry(entry, thread, indexes));
    }
  };
  add(format::kIncidentLog);
  std::ranges::stable_sort(log, {}, &LoggedValue::time_ns);
  log.erase(log.begin(),
            log.end() - std::min<ptrdiff_t>(std::ssize(log), index.header.incident_log_size));
  add(format::kValueLog);
  return log;
}

}  // namespace

void decode_collected(const Index& index, uint32_t phase, RawProcess& process) {
  MeasureIndexes measures;
  for (const recording::PlacedRecord& record : index.records) {
    const auto [kind, bytes, offset] = std::tuple(record.kind, record.bytes, record.offset);
    if (kind == Kind::kMark) add_mark(index, bytes, process);
    if (kind == Kind::kMeasure) add_measure(bytes, offset, measures, process);
    if (kind == Kind::kAllocatedType) add_type(bytes, process);
    if (kind == Kind::kHeapDump) add_heap_dump(index, bytes, process);
    if (kind == Kind::kPattern) add_pattern(bytes, process);
    if (kind == Kind::kOctave) add_octave(index, record, phase, process);
    if (kind == Kind::kNodeValues || kind == Kind::kSavedValues)
      add_node_values(index, record, phase, process);
  }
  for (size_t thread = 0; thread < process.threads.size(); ++thread)
    add_trace(index, index.threads[thread], process.threads[thread], process);
  add_stack_samples(index, phase, process);
  add_intervals(index, phase, process);
  process.collected.log = read_logs(index, measures);
}

}  // namespace callcap::reader
