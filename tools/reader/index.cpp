#include "tools/reader/index.h"

#include <llvm/ADT/DenseSet.h>

#include "common/base/hash.h"
#include "common/recording/format/stopwatch.h"
#include "common/recording/store/external_symbol.h"

namespace callcap::reader {
namespace {

std::optional<uint32_t> position_in(const std::vector<uint64_t>& sorted, uint64_t offset) {
  const auto found = std::ranges::lower_bound(sorted, offset);
  if (found == sorted.end() || *found != offset) return std::nullopt;
  return static_cast<uint32_t>(found - sorted.begin());
}

}  // namespace

std::optional<uint32_t> Index::thread_at(uint64_t address) const {
  return position_in(thread_offsets, offset_of(address));
}

std::optional<NodeIndex> Index::node_at(uint64_t address) const {
  return position_in(node_offsets, offset_of(address));
}

std::string Index::external_symbol(NodeIndex node, uint32_t number) const {
  const Bytes* function = function_records[node];
  return number != 0 && function != nullptr ? recording::external_symbol(*function, number) : "";
}

std::unordered_map<uint32_t, FunctionIndex> Index::functions_by_key(
    const RawProcess& process) const {
  llvm::DenseSet<const Bytes*> seen;
  std::unordered_map<uint32_t, FunctionIndex> functions;
  for (size_t node = 0; node < process.nodes.size(); ++node) {
    const Bytes* record = function_records[node];
    if (record != nullptr && process.nodes[node].function != RawNode::kNoFunction &&
        seen.insert(record).second)
      functions[abi::key_of(copy_of<format::Function>(*record).id)] = process.nodes[node].function;
  }
  return functions;
}

uint64_t Index::ticks_at(uint64_t stopwatch, uint64_t reading) const {
  return format::stopwatch::whole_ticks(format::stopwatch::ticks_at(stopwatch, reading),
                                        header.start.ticks);
}

recording::RecordView Index::record_at(uint64_t address) const {
  const auto found =
      std::ranges::lower_bound(records, offset_of(address), {}, &recording::PlacedRecord::offset);
  if (found == records.end() || found->offset != offset_of(address)) return {};
  return {found->kind, found->bytes};
}

void Index::add_thread(const format::Thread& record, uint64_t offset, RawProcess& process) {
  threads.push_back(record);
  thread_offsets.push_back(offset);
  process.about.lost_calls += record.lost_calls;
  RawThread& thread = process.threads.emplace_back();
  thread.tid = record.tid;
  thread.given_name = recording::name_of(record.level);
  thread.kernel_name = text_in(record.kernel_name);
  thread.threads = uint64_t{record.earlier_threads} + 1;
  thread.is_finished = record.finished != 0;
  // A thread compares its name with the earlier ones only as it finishes.
  const std::string& name = thread.given_name.empty() ? thread.kernel_name : thread.given_name;
  thread.has_mixed_names =
      record.has_mixed_names != 0 ||
      (!thread.is_finished && record.earlier_threads != 0 && record.name_hash != 0 &&
       record.name_hash != hash_text(name.c_str(), 1));
  thread.is_recording = format::stopwatch::is_running(record.stopwatch);
  thread.growth_ticks = record.growth_ticks;
  thread.allocator_ticks = record.allocator_ticks;
  if (header.file.version > 1)
    thread.final_account = {record.account.ticks, record.account.user_ns, record.account.system_ns,
                            record.account.sleeps != 0, record.account.preemptions != 0};
  if (!thread.is_recording) {
    thread.uncharged_ticks =
        std::max<int64_t>(format::stopwatch::ticks_between(record.last_event, record.stopwatch), 0);
  } else if (process.about.mode != Mode::kCounts) {
    thread.last_event_ticks = ticks_at(record.stopwatch, record.last_event);
  }
}

}  // namespace callcap::reader
