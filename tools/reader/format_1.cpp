#include <unordered_map>

#include "common/recording/format/v1/tree.h"
#include "tools/reader/decode.h"
#include "tools/reader/header.h"
#include "tools/reader/index.h"

namespace callcap::reader {
namespace {

namespace v1 = format::v1;

class FirstFormatDecoder {
 public:
  FirstFormatDecoder(Bytes file, Index& index, KnownFunctions& functions, RawProcess& process)
      : file_(file), index_(index), functions_(functions), process_(process) {}

  void decode_tree() {
    process_.cut_short = index_.header.used > file_.size();
    process_.bad_records += recording::for_each_record_of_process(
        index_.header, file_, [&](const recording::RecordView& record, uint64_t offset) {
          if (!add(record, offset)) ++process_.bad_records;
        });
    // Cells point at nodes in any block, so they come last.
    for (const Bytes chunk : chunks_) {
      const auto header = copy_of<v1::CellChunk>(chunk);
      Bytes cells = chunk.subspan(std::min<size_t>(header.cells_offset, chunk.size()));
      for (uint32_t index = 0; index < header.cell_count && cells.size() >= sizeof(v1::Cell);
           ++index) {
        add_calls(copy_of<v1::Cell>(cells),
                  index_.header.base.address() + (cells.data() - file_.data()));
        cells = cells.subspan(sizeof(v1::Cell));
      }
    }
    for (size_t thread = 0; thread < positions_.size(); ++thread)
      find_position(positions_[thread], process_.threads[thread]);
  }

 private:
  struct NumberedFunction {
    uint32_t number;
    Bytes record;
  };

  [[nodiscard]] std::optional<v1::Cell> cell_at(uint64_t address) const {
    const uint64_t offset = index_.offset_of(address);
    if (offset >= std::min<uint64_t>(file_.size(), index_.header.used)) return std::nullopt;
    return copy_of<v1::Cell>(file_.subspan(offset));
  }

  [[nodiscard]] std::optional<NodeIndex> node_of_handle(uint64_t address) const {
    const std::optional<v1::Cell> handle = cell_at(address);
    return handle ? index_.node_at(address + handle->bytes_to_node()) : std::nullopt;
  }

  [[nodiscard]] uint64_t function_id_of(NodeIndex node) const {
    const Bytes* record = index_.function_records[node];
    return record != nullptr ? copy_of<format::Function>(*record).id : 0;
  }

  void find_position(const v1::ThreadPosition& position, RawThread& thread) const {
    thread.current =
        cell_at(position.handle) ? node_of_handle(position.handle) : index_.node_at(position.node);
    if (thread.current &&
        position.external_call >> 8U == abi::key_of(function_id_of(*thread.current)) >> 8U)
      thread.current_call = index_.external_symbol(*thread.current, position.external_call & 0xffU);
  }

  void add_calls(const v1::Cell& cell, uint64_t address) {
    if (cell.calls == 0) return;
    const std::optional<v1::Cell> handle = cell_at(cell.callee);
    const std::optional<NodeIndex> callee = node_of_handle(cell.callee);
    if (!callee) ++process_.bad_records;
    if (!callee || !handle || (handle->node & v1::Cell::kCounts) == 0) return;
    process_.nodes[*callee].calls += cell.calls;
    if (const auto caller =
            node_of_handle(address - abi::column_of(function_id_of(*callee)) * sizeof cell))
      process_.fast_calls.push_back({.caller = *caller, .callee = *callee, .calls = cell.calls});
  }

  bool add(const recording::RecordView& record, uint64_t offset) {
    switch (record.kind) {
      case format::Kind::kThread:
        index_.add_thread(copy_of<format::Thread>(record.bytes), offset, process_);
        positions_.push_back(copy_of<v1::ThreadPosition>(record.bytes));
        return true;
      case format::Kind::kNode:
        return add_node(copy_of<v1::Node>(record.bytes), offset);
      case format::Kind::kFoldLink:
        return add_fold(copy_of<v1::FoldLink>(record.bytes));
      case format::Kind::kCellChunk:
        chunks_.push_back(record.bytes);
        return true;
      default:
        if (record.kind == format::Kind::kMark || record.kind > format::Kind::kCellChunk)
          index_.records.push_back({record, offset});
        return true;
    }
  }

  bool add_node(const v1::Node& node, uint64_t offset) {
    const auto thread = index_.thread_at(node.thread);
    const bool is_root = node.parent == 0;
    const auto parent =
        is_root ? static_cast<NodeIndex>(process_.nodes.size()) : index_.node_at(node.parent);
    if (!thread || !parent || (!is_root && process_.nodes[*parent].thread != *thread)) return false;
    FunctionIndex function = is_root ? RawNode::kNoFunction : FunctionTable::kOtherPaths;
    const Bytes* record = nullptr;
    if (!is_root && node.function != 0) {
      const NumberedFunction* found = function_at(node.function);
      const auto* known =
          found != nullptr && copy_of<format::Function>(found->record).id == node.function_id
              ? functions_.find(found->number, found->record, process_)
              : nullptr;
      if (known == nullptr) return false;
      function = known->index;
      record = &found->record;
    }
    index_.node_offsets.push_back(offset);
    index_.function_records.push_back(record);
    process_.nodes.push_back({.place = static_cast<uint32_t>(offset / format::kRecordAlignment),
                              .thread = *thread,
                              .parent = *parent,
                              .function = function,
                              .untimed = (node.flags & v1::kUntimed) != 0,
                              .unwanted = !is_root && (node.flags & v1::kUnwantedPath) != 0,
                              .kept = (node.flags & v1::kKeptPath) != 0,
                              .calls = node.calls,
                              .self_ticks = node.self_ticks,
                              .sampled_ticks = node.self_ticks,
                              .intervals = node.intervals,
                              .longest_ticks = node.longest_ticks});
    return true;
  }

  bool add_fold(const v1::FoldLink& link) {
    const auto from = index_.node_at(link.from);
    const auto to = index_.node_at(link.to);
    if (from && to) process_.links.push_back({.from = *from, .to = *to});
    return from && to;
  }

  // By address, because another thread may have written it in a later block.
  const NumberedFunction* function_at(uint64_t address) {
    const recording::RecordView view = recording::record_at(file_, index_.offset_of(address));
    if (view.kind != format::Kind::kFunction) return nullptr;
    return &numbered_
                .try_emplace(address,
                             NumberedFunction{static_cast<uint32_t>(numbered_.size()), view.bytes})
                .first->second;
  }

  Bytes file_;
  Index& index_;
  KnownFunctions& functions_;
  RawProcess& process_;
  std::vector<Bytes> chunks_;
  std::vector<v1::ThreadPosition> positions_;
  std::unordered_map<uint64_t, NumberedFunction> numbered_;
};

}  // namespace

Decoded decode_format_1(const format::Process& header, const ProcessBytes& bytes,
                        KnownFunctions& functions) {
  Decoded decoded{process_from(header), ""};
  Index index{header};
  FirstFormatDecoder decoder(bytes.process, index, functions, decoded.process);
  decoder.decode_tree();
  // A copy that was made at a mark ends in the time.
  const auto moment = copy_of<ClockPair>(bytes.process.last(sizeof(ClockPair)));
  finish_decoding(index, bytes.samples, bytes.phase, moment, functions, decoded);
  return decoded;
}

}  // namespace callcap::reader
