#include "common/recording/store/contents.h"

#include <llvm/ADT/DenseMap.h>

#include "common/recording/shared/process_view.h"

namespace callcap::recording {
namespace {

using format::Kind;

class RowList : public RowSink {
 public:
  explicit RowList(std::vector<NodeRow>& rows) : rows_(rows) {}

  void reserve(size_t rows) override { rows_.reserve(rows); }
  void add(const NodeRow& row, std::span<const Bytes> /*functions*/) override {
    rows_.push_back(row);
  }
  void add_fast_calls(uint32_t row, uint64_t calls) override { rows_[row].fast_calls += calls; }

 private:
  std::vector<NodeRow>& rows_;
};

class ContentsReader {
 public:
  ContentsReader(Bytes file, Contents& contents, RowSink& rows)
      : file_(file.first(std::min<uint64_t>(file.size(), contents.header.used))),
        contents_(contents),
        rows_(rows),
        row_numbers_(file_.size() / sizeof(format::Node) + 1) {}

  void read() {
    rows_.reserve(row_numbers_.size());
    contents_.bad_records += for_each_record_of_process(
        contents_.header, file_,
        [&](const RecordView& record, uint64_t offset) { add(record, offset); });
    // Cells count for nodes in any block, so they come last.
    for (const PlacedRecord& chunk : chunks_) add_cells(chunk);
    for (const PlacedRecord& counts : block_counts_) add_block_counts(counts);
    contents_.functions = std::make_shared<std::vector<Bytes>>(std::move(functions_));
  }

 private:
  void add(const RecordView& record, uint64_t offset) {
    switch (record.kind) {
      case Kind::kNode:
        if (!add_node(copy_of<format::Node>(record.bytes), offset)) ++contents_.bad_records;
        break;
      case Kind::kCellChunk:
        chunks_.push_back({record, offset});
        break;
      case Kind::kBlockCounts:
      case Kind::kSavedBlockCounts:
        block_counts_.push_back({record, offset});
        break;
      case Kind::kUnpublished:
      case Kind::kScratch:
      case Kind::kHistogram:
      case Kind::kFunction:
        break;
      case Kind::kThread:
        contents_.positions.push_back(position_of(copy_of<format::Thread>(record.bytes)));
        [[fallthrough]];
      default:
        contents_.records.push_back({record, offset});
    }
  }

  [[nodiscard]] ThreadPosition position_of(const format::Thread& thread) const {
    const ProcessView view(reinterpret_cast<format::Process*>(const_cast<char*>(file_.data())),
                           file_.size());
    const ProcessView::Position position = view.position_of(thread);
    return {position.node != nullptr ? view.address_of(position.node) : 0, position.external_call};
  }

  [[nodiscard]] std::optional<uint32_t> row_at(uint64_t offset) const {
    const uint64_t index = offset / sizeof(format::Node);
    if (index >= row_numbers_.size() || row_numbers_[index] == 0) return std::nullopt;
    return row_numbers_[index] - 1;
  }

  // By its place, because another thread may have written it in a later block.
  std::optional<uint32_t> function_at(uint64_t offset) {
    if (offset == 0) return NodeRow::kNoFunction;
    if (offset >= file_.size()) return std::nullopt;
    if (const auto known = function_numbers_.find(offset); known != function_numbers_.end())
      return known->second;
    const RecordView record = record_at(file_, offset);
    if (record.kind != Kind::kFunction) return std::nullopt;
    functions_.push_back(record.bytes);
    return function_numbers_[offset] = functions_.size() - 1;
  }

  bool add_node(const format::Node& node, uint64_t offset) {
    const uint32_t own = row_count_;
    const auto find = [&](const auto& near, size_t field) { return near.from(offset + field); };
    const uint64_t parent_offset = find(node.parent, offsetof(format::Node, parent));
    const auto parent = parent_offset != 0 ? row_at(parent_offset) : own;
    const auto target = node.is(format::Node::kLink)
                            ? row_at(find(node.callees, offsetof(format::Node, callees)))
                            : own;
    const auto function = function_at(find(node.function, offsetof(format::Node, function)));
    if (!parent || !target || !function) return false;
    rows_.add({.place = static_cast<uint32_t>(offset / format::kRecordAlignment),
               .parent = *parent,
               .target = *target,
               .function = *function,
               .longest = node.longest,
               .flags = node.flags,
               .phase = node.phase,
               .calls = node.calls,
               .self_ticks = node.self_ticks},
              functions_);
    row_numbers_[offset / sizeof node] = ++row_count_;
    return true;
  }

  void add_cells(const PlacedRecord& chunk) {
    using format::Cell;
    using format::CellUse;
    const uint64_t count = copy_of<format::CellChunk>(chunk.bytes).cell_count;
    const uint64_t uses = sizeof(format::CellChunk) + count * sizeof(Cell);
    if (uses + count * sizeof(CellUse) > chunk.bytes.size()) {
      ++contents_.bad_records;
      return;
    }
    for (uint64_t index = 0; index < count; ++index) {
      const uint64_t use_offset = uses + index * sizeof(CellUse);
      const Bytes cell_bytes =
          chunk.bytes.subspan(sizeof(format::CellChunk) + index * sizeof(Cell));
      Cell cell = copy_of<Cell>(cell_bytes);
      if ((cell.flags & Cell::kInChunk) == 0) continue;
      CellUse use{};
      const Bytes use_bytes = chunk.bytes.subspan(use_offset);
      // Again if a running thread has stopped, started or wound it in between.
      do {
        cell.flags = copy_of<Cell>(cell_bytes).flags;
        use = copy_of<CellUse>(use_bytes);
        std::atomic_thread_fence(std::memory_order_acquire);
        const auto word = copy_of<uint64_t>(cell_bytes);
        cell.count = static_cast<uint32_t>(word);
        cell.key = static_cast<uint32_t>(word >> 32U);
        std::atomic_thread_fence(std::memory_order_acquire);
      } while (cell.flags != copy_of<Cell>(cell_bytes).flags ||
               std::memcmp(&use, use_bytes.data(), sizeof use) != 0);
      const uint64_t calls = format::calls_in(cell, use);
      if (calls == 0) continue;
      const auto row = row_at(use.node.from(chunk.offset + use_offset));
      row ? rows_.add_fast_calls(*row, calls) : void(++contents_.bad_records);
    }
  }

  void add_block_counts(const PlacedRecord& record) {
    using format::BlockCounts;
    const size_t words = record.bytes.size() / sizeof(uint64_t);
    if (words < 2) return;
    const auto word = [&](size_t index) {
      return copy_of<uint64_t>(record.bytes.subspan(sizeof(uint64_t) * index));
    };
    const auto saved = copy_of<format::SavedBlockCounts>(record.bytes);
    const bool is_saved = record.kind == Kind::kSavedBlockCounts;
    // The node of a running process may not have been there yet.
    const auto row =
        row_at(is_saved ? saved.node.from(record.offset) : record.offset + record.bytes.size());
    if (!row) return;
    BlockRow block_row{*row, is_saved ? saved.phase : copy_of<BlockCounts>(record.bytes).phase};
    block_row.counts.resize(is_saved ? std::min<size_t>(saved.count, words - 2) : words / 2 - 1);
    for (size_t index = 0; index < block_row.counts.size(); ++index) {
      block_row.counts[index] =
          is_saved ? word(2 + index) : BlockCounts::value(word(words - 1 - index), word(2 + index));
    }
    contents_.block_rows.push_back(std::move(block_row));
  }

  Bytes file_;
  Contents& contents_;
  RowSink& rows_;
  uint32_t row_count_ = 0;
  std::vector<uint32_t> row_numbers_;  // From 1, by offset.
  std::vector<PlacedRecord> chunks_;
  std::vector<PlacedRecord> block_counts_;
  std::vector<Bytes> functions_;
  llvm::DenseMap<uint64_t, uint32_t> function_numbers_;
};

}  // namespace

Contents read_contents(const format::Process& header, Bytes file, Bytes samples, RowSink* rows) {
  Contents contents;
  RowList own_rows(contents.rows);
  contents.header = header;
  contents.samples = samples;
  contents.cut_short = header.used > file.size();
  ContentsReader(file, contents, rows != nullptr ? *rows : own_rows).read();
  return contents;
}

}  // namespace callcap::recording
