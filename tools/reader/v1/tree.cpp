#include "recording/format/stopwatch.h"
#include "tools/reader/v1/decoder.h"

namespace callcap::reader::v1 {
namespace {

using recording::record_at;
using recording::RecordView;
namespace stopwatch = format::stopwatch;

class TreeDecoder {
 public:
  TreeDecoder(Index& index, FunctionTable& functions, RawProcess& process)
      : file_(index.file), index_(index), functions_(functions), process_(process) {}

  void parse_blocks() {
    const uint64_t used = index_.header.used;
    process_.cut_short = used > file_.size();
    const Bytes blocks = file_.first(std::min<uint64_t>(used, file_.size()));
    process_.nodes.reserve(blocks.size() / sizeof(format::Node));
    for (uint64_t offset = index_.header.blocks_offset; offset < blocks.size();) {
      const auto block = copy_of<format::Record>(blocks.subspan(offset));
      if (block.kind != format::Kind::kBlock || block.size < format::kRecordAlignment) {
        ++process_.bad_records;
        return;
      }
      const Bytes up_to_end = blocks.first(std::min<uint64_t>(offset + block.size, blocks.size()));
      parse_records(up_to_end, offset + format::kRecordAlignment);
      offset += block.size;
    }
  }

  // Cells point at nodes in any block, so they come last.
  void resolve_cells() {
    for (const Bytes chunk : chunks_) {
      const auto header = copy_of<format::CellChunk>(chunk);
      Bytes cells = chunk.subspan(std::min<size_t>(header.cells_offset, chunk.size()));
      for (uint32_t index = 0; index < header.cell_count && cells.size() >= sizeof(format::Cell);
           ++index) {
        add_calls(copy_of<format::Cell>(cells),
                  index_.header.base.address() + (cells.data() - file_.data()));
        cells = cells.subspan(sizeof(format::Cell));
      }
    }
    for (size_t thread = 0; thread < process_.threads.size(); ++thread)
      find_position(index_.threads[thread], process_.threads[thread]);
  }

 private:
  struct KnownFunction {
    FunctionIndex index;
    Bytes record;
  };

  [[nodiscard]] std::optional<format::Cell> cell_at(uint64_t address) const {
    const uint64_t offset = index_.offset_of(address);
    if (offset >= std::min<uint64_t>(file_.size(), index_.header.used)) return std::nullopt;
    return copy_of<format::Cell>(file_.subspan(offset));
  }

  [[nodiscard]] std::optional<NodeIndex> node_of_handle(uint64_t address) const {
    const std::optional<format::Cell> handle = cell_at(address);
    return handle ? index_.node_at(address + handle->bytes_to_node()) : std::nullopt;
  }

  [[nodiscard]] uint64_t function_id_of(NodeIndex node) const {
    return copy_of<format::Function>(index_.function_records[node]).id;
  }

  void find_position(const format::Thread& record, RawThread& thread) const {
    const uint64_t address = record.handle.address();
    thread.current =
        cell_at(address) ? node_of_handle(address) : index_.node_at(record.node.address());
    const uint32_t number = record.external_call & abi::kMostExternalCalls;
    if (thread.current &&
        record.external_call == abi::external_call_word(function_id_of(*thread.current), number))
      thread.current_call = index_.external_symbol(*thread.current, number);
  }

  void add_calls(const format::Cell& cell, uint64_t address) {
    if (cell.calls == 0) return;
    const std::optional<format::Cell> handle = cell_at(cell.callee.address());
    const auto callee =
        handle ? index_.node_at(cell.callee.address() + handle->bytes_to_node()) : std::nullopt;
    if (!callee) ++process_.bad_records;
    if (!callee || (handle->node & format::Cell::kCounts) == 0) return;
    process_.nodes[*callee].calls += cell.calls;
    if (const auto caller =
            node_of_handle(address - abi::cell_index_of(function_id_of(*callee)) * sizeof cell))
      process_.fast_calls.push_back({.caller = *caller, .callee = *callee, .calls = cell.calls});
  }

  void parse_records(Bytes block, uint64_t first) {
    const uint64_t end =
        recording::for_each_record(block, first, [&](const RecordView& record, uint64_t offset) {
          if (!add(record, offset)) ++process_.bad_records;
        });
    // The second look is for a record that a running process has added in between.
    if (end < block.size() && copy_of<format::Record>(block.subspan(end)).size != 0 &&
        record_at(block, end).bytes.empty()) {
      ++process_.bad_records;
    }
  }

  bool add(const RecordView& record, uint64_t offset) {
    switch (record.kind) {
      case format::Kind::kThread:
        add_thread(copy_of<format::Thread>(record.bytes), offset);
        return true;
      case format::Kind::kNode:
        return add_node(record.bytes, offset);
      case format::Kind::kFoldLink:
        return add_fold(copy_of<format::FoldLink>(record.bytes));
      case format::Kind::kMark:
        return add_mark(record.bytes);
      case format::Kind::kCellChunk:
        chunks_.push_back(record.bytes);
        return true;
      default:
        if (record.kind > format::Kind::kCellChunk) index_.optional_records.push_back(offset);
        return true;
    }
  }

  void add_thread(const format::Thread& record, uint64_t offset) {
    index_.threads.push_back(record);
    index_.thread_offsets.push_back(offset);
    process_.about.lost_calls += record.lost_calls;
    RawThread& thread = process_.threads.emplace_back();
    thread.tid = record.tid;
    thread.given_name = recording::name_of(record.level);
    thread.kernel_name = text_in(record.kernel_name);
    thread.threads = uint64_t{record.earlier_threads} + 1;
    thread.has_mixed_names = record.has_mixed_names != 0;
    thread.is_finished = record.finished != 0;
    thread.is_recording = stopwatch::is_running(record.stopwatch);
    thread.growth_ticks = record.growth_ticks;
    thread.allocator_ticks = record.allocator_ticks;
    if (!thread.is_recording) {
      thread.uncharged_ticks =
          std::max<int64_t>(stopwatch::ticks_between(record.last_event, record.stopwatch), 0);
    } else if (process_.about.mode != Mode::kCounts) {
      thread.last_event_ticks = index_.ticks_at(record.stopwatch, record.last_event);
    }
  }

  bool add_node(Bytes bytes, uint64_t offset) {
    const auto node = copy_of<format::Node>(bytes);
    const auto thread = index_.thread_at(node.thread.address());
    const bool is_root = node.parent.address() == 0;
    const auto parent = is_root ? static_cast<NodeIndex>(process_.nodes.size()) : find_parent(node);
    const auto function = is_root ? KnownFunction{RawNode::kNoFunction, {}} : find_function(node);
    if (!thread || !parent || !function) return false;
    if (!is_root && process_.nodes[*parent].thread != *thread) return false;
    index_.node_offsets.push_back(offset);
    index_.function_records.push_back(function->record);
    process_.nodes.push_back({.thread = *thread,
                              .parent = *parent,
                              .function = function->index,
                              .untimed = (node.flags & format::kUntimed) != 0,
                              .unwanted = !is_root && (node.flags & format::kUnwantedPath) != 0,
                              .kept = (node.flags & format::kKeptPath) != 0,
                              .calls = node.calls,
                              .self_ticks = node.self_ticks,
                              .sampled_ticks = bytes.size() < sizeof node
                                                   ? node.self_ticks
                                                   : std::min(node.sampled_ticks, node.self_ticks),
                              .intervals = node.intervals,
                              .longest_ticks = node.longest_ticks});
    return true;
  }

  // Paths are mostly made depth first, so the parent is the last node or just above it.
  [[nodiscard]] std::optional<NodeIndex> find_parent(const format::Node& node) const {
    auto index = static_cast<NodeIndex>(process_.nodes.size() - 1);
    for (int steps = 0; steps < 3 && !process_.nodes.empty();
         ++steps, index = process_.nodes[index].parent) {
      if (index_.node_offsets[index] == index_.offset_of(node.parent.address())) return index;
    }
    return index_.node_at(node.parent.address());
  }

  bool add_fold(const format::FoldLink& link) {
    const auto from = index_.node_at(link.from.address());
    const auto to = index_.node_at(link.to.address());
    if (from && to) process_.folds.push_back({.from = *from, .to = *to});
    return from && to;
  }

  bool add_mark(Bytes bytes) {
    const auto mark = copy_of<format::Mark>(bytes);
    const auto thread = index_.thread_at(mark.thread.address());
    if (!thread) return false;
    process_.marks.push_back({.time_ns = mark.time_ns,
                              .marker = mark.marker,
                              .comment = text_in(bytes, mark.comment_offset),
                              .recording_id = index_.header.recording_id,
                              .thread = *thread,
                              .tid = mark.tid,
                              .live_bytes = mark.live_bytes,
                              .phase = mark.phase});
    return true;
  }

  // By address, because another thread may have written it in a later block.
  std::optional<KnownFunction> find_function(const format::Node& node) {
    if (node.function.address() == 0) return KnownFunction{FunctionTable::kOtherPaths, {}};
    const uint64_t offset = index_.offset_of(node.function.address());
    if (const auto known = known_functions_.find(offset); known != known_functions_.end())
      return known->second;
    const RecordView view = record_at(file_, offset);
    const auto record = copy_of<format::Function>(view.bytes);
    if (view.kind != format::Kind::kFunction || record.id != node.function_id) return std::nullopt;
    if ((record.flags & abi::kHookedCallSite) != 0)
      return KnownFunction{RawNode::kNoFunction, view.bytes};
    std::string symbol = text_in(view.bytes, record.strings_offset);
    if (symbol.empty()) return std::nullopt;
    if ((record.flags & abi::kCompilerMask) != 0) {
      process_.compilers.insert(
          fmt::format("Clang {}{}", (record.flags & abi::kCompilerMask) >> abi::kCompilerShift,
                      (record.flags & abi::kUnoptimized) != 0 ? " -O0" : ""));
    }
    std::string file = text_in(view.bytes, record.strings_offset + symbol.size() + 1);
    const std::string signature =
        text_in(view.bytes, record.strings_offset + symbol.size() + file.size() + 2);
    process_.hooked_symbols.insert(symbol);
    const FunctionIndex index =
        functions_.intern({.symbol = std::move(symbol),
                           .file = std::move(file),
                           .line = record.line,
                           .defined_once = (record.flags & abi::kDefinedOnce) != 0,
                           .member = (record.flags & abi::kMemberFunction) != 0});
    if (!signature.empty()) process_.signatures[index] = signature;
    return known_functions_[offset] = {index, view.bytes};
  }

  Bytes file_;
  Index& index_;
  FunctionTable& functions_;
  RawProcess& process_;
  std::vector<Bytes> chunks_;
  std::unordered_map<uint64_t, KnownFunction> known_functions_;
};

}  // namespace

void decode_tree(Index& index, FunctionTable& functions, RawProcess& process) {
  TreeDecoder decoder(index, functions, process);
  decoder.parse_blocks();
  decoder.resolve_cells();
}

}  // namespace callcap::reader::v1
