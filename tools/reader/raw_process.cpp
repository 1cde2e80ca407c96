#include "reader/raw_process.h"

#include <unordered_map>

#include "format/hook_abi.h"
#include "reader/optional_records.h"
#include "reader/records.h"

namespace callcap::reader {
namespace {

template <class T>
std::optional<uint32_t> find_by_offset(const std::vector<T>& sorted, uint64_t offset) {
  const auto found = std::ranges::lower_bound(sorted, offset, {}, &T::offset);
  if (found == sorted.end() || found->offset != offset) return std::nullopt;
  return static_cast<uint32_t>(found - sorted.begin());
}

class Parser {
 public:
  Parser(Bytes file, FunctionTable& functions, RawProcess& process)
      : file_(file), functions_(functions), process_(process) {}

  void parse_blocks() {
    const uint64_t used = process_.header.used;
    process_.cut_short = used > file_.size();
    const Bytes blocks = file_.first(std::min<uint64_t>(used, file_.size()));
    process_.nodes.reserve(blocks.size() / sizeof(format::Node));
    for (uint64_t offset = process_.header.blocks_offset; offset < blocks.size();) {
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
                  process_.header.base.address() + (cells.data() - file_.data()));
        cells = cells.subspan(sizeof(format::Cell));
      }
    }
    for (RawThread& thread : process_.threads) {
      const uint64_t address = thread.record.handle.address();
      thread.current = cell_at(address) ? node_of_handle(address)
                                        : process_.find_node(thread.record.node.address());
    }
  }

  std::vector<uint64_t> optional_records;

 private:
  [[nodiscard]] std::optional<format::Cell> cell_at(uint64_t address) const {
    const uint64_t offset = address - process_.header.base.address();
    if (offset >= std::min<uint64_t>(file_.size(), process_.header.used)) return std::nullopt;
    return copy_of<format::Cell>(file_.subspan(offset));
  }

  [[nodiscard]] std::optional<uint32_t> node_of_handle(uint64_t address) const {
    const std::optional<format::Cell> handle = cell_at(address);
    return handle ? process_.find_node(address + handle->bytes_to_node()) : std::nullopt;
  }

  void add_calls(const format::Cell& cell, uint64_t address) {
    if (cell.calls == 0) return;
    const auto callee = node_of_handle(cell.callee.address());
    if (!callee) {
      ++process_.bad_records;
      return;
    }
    if ((cell_at(cell.callee.address()).value_or(format::Cell{}).node & format::Cell::kCounts) == 0)
      return;
    RawNode& node = process_.nodes[*callee];
    node.calls += cell.calls;
    if (const auto caller =
            node_of_handle(address - abi::cell_index_of(node.function_id) * sizeof cell))
      process_.fast_calls.push_back({.caller = *caller, .callee = *callee, .calls = cell.calls});
  }

  void parse_records(Bytes block, uint64_t first) {
    const uint64_t end =
        for_each_record(block, first, [&](const RecordView& record, uint64_t offset) {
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
        process_.threads.push_back({offset, copy_of<format::Thread>(record.bytes)});
        return true;
      case format::Kind::kNode:
        return add_node(copy_of<format::Node>(record.bytes), offset);
      case format::Kind::kFoldLink:
        return add_fold(copy_of<format::FoldLink>(record.bytes));
      case format::Kind::kMark:
        return add_mark(record.bytes);
      case format::Kind::kCellChunk:
        chunks_.push_back(record.bytes);
        return true;
      default:
        if (record.kind > format::Kind::kCellChunk) optional_records.push_back(offset);
        return true;
    }
  }

  bool add_node(const format::Node& node, uint64_t offset) {
    const auto thread = find_by_offset(process_.threads, offset_of(node.thread));
    const bool is_root = node.parent.address() == 0;
    const auto parent = is_root ? static_cast<uint32_t>(process_.nodes.size()) : find_parent(node);
    const auto function = is_root ? RawNode::kNoFunction : find_function(node);
    if (!thread || !parent || !function) return false;
    if (!is_root && process_.nodes[*parent].thread != *thread) return false;
    process_.nodes.push_back({.offset = offset,
                              .thread = *thread,
                              .parent = *parent,
                              .function = *function,
                              .function_id = node.function_id,
                              .untimed = (node.flags & format::kUntimed) != 0,
                              .unwanted = !is_root && (node.flags & format::kUnwantedPath) != 0,
                              .kept = (node.flags & format::kKeptPath) != 0,
                              .calls = node.calls,
                              .self_ticks = node.self_ticks,
                              .intervals = node.intervals,
                              .longest_ticks = node.longest_ticks});
    return true;
  }

  // Paths are mostly made depth first, so the parent is the last node or just above it.
  [[nodiscard]] std::optional<uint32_t> find_parent(const format::Node& node) const {
    auto index = static_cast<uint32_t>(process_.nodes.size() - 1);
    for (int steps = 0; steps < 3 && !process_.nodes.empty();
         ++steps, index = process_.nodes[index].parent) {
      if (process_.nodes[index].offset == offset_of(node.parent)) return index;
    }
    return process_.find_node(node.parent.address());
  }

  bool add_fold(const format::FoldLink& link) {
    const auto from = process_.find_node(link.from.address());
    const auto to = process_.find_node(link.to.address());
    if (from && to) process_.folds.push_back({.from = *from, .to = *to});
    return from && to;
  }

  bool add_mark(Bytes bytes) {
    const auto mark = copy_of<format::Mark>(bytes);
    const auto thread = find_by_offset(process_.threads, offset_of(mark.thread));
    if (thread) process_.marks.push_back({mark, *thread, text_in(bytes, mark.comment_offset)});
    return thread.has_value();
  }

  // By address, because another thread may have written it in a later block.
  std::optional<FunctionIndex> find_function(const format::Node& node) {
    if (node.function.address() == 0) return FunctionTable::kOtherPaths;
    const uint64_t offset = offset_of(node.function);
    if (const auto known = known_functions_.find(offset); known != known_functions_.end()) {
      return known->second;
    }
    const RecordView view = record_at(file_, offset);
    const auto record = copy_of<format::Function>(view.bytes);
    if (view.kind != format::Kind::kFunction || record.id != node.function_id) return std::nullopt;
    if ((record.flags & format::kHookedCallSite) != 0) return RawNode::kNoFunction;
    std::string symbol = text_in(view.bytes, record.strings_offset);
    if (symbol.empty()) return std::nullopt;
    if ((record.flags & format::kCompilerMask) != 0)
      process_.compilers.insert(record.flags & (format::kCompilerMask | format::kUnoptimized));
    std::string file = text_in(view.bytes, record.strings_offset + symbol.size() + 1);
    const std::string signature =
        text_in(view.bytes, record.strings_offset + symbol.size() + file.size() + 2);
    process_.hooked_symbols.insert(symbol);
    const FunctionIndex index =
        functions_.intern({.symbol = std::move(symbol),
                           .file = std::move(file),
                           .line = record.line,
                           .defined_once = (record.flags & format::kDefinedOnce) != 0,
                           .member = (record.flags & format::kMemberFunction) != 0});
    process_.function_records[index].assign(view.bytes.begin(), view.bytes.end());
    if (!signature.empty()) process_.signatures[index] = signature;
    return known_functions_[offset] = index;
  }

  template <class T>
  [[nodiscard]] uint64_t offset_of(const format::Ref<T>& reference) const {
    return reference.address() - process_.header.base.address();
  }

  Bytes file_;
  FunctionTable& functions_;
  RawProcess& process_;
  std::vector<Bytes> chunks_;
  std::unordered_map<uint64_t, FunctionIndex> known_functions_;
};

}  // namespace

std::optional<uint32_t> RawProcess::find_node(uint64_t address) const {
  return find_by_offset(nodes, address - header.base.address());
}

std::string RawProcess::external_symbol(uint32_t node, uint32_t number) const {
  const auto record = function_records.find(nodes[node].function);
  return number != 0 && record != function_records.end()
             ? reader::external_symbol(record->second, number)
             : "";
}

PathIndex RawProcess::add_path_to(uint32_t node, CallTree& tree) const {
  std::vector<FunctionIndex> functions;
  for (; nodes[node].parent != node; node = nodes[node].parent) {
    if (nodes[node].function != RawNode::kNoFunction && !nodes[node].unwanted)
      functions.push_back(nodes[node].function);
  }
  if (functions.empty()) functions.push_back(FunctionTable::kOutside);
  PathIndex path = CallTree::kRoot;
  for (; !functions.empty(); functions.pop_back()) path = tree.child(path, functions.back());
  return path;
}

std::optional<RawProcess> parse_process(Bytes file, FunctionTable& functions) {
  const auto header = read_header<format::Process>(file, format::kProcessMagic);
  if (!header) return std::nullopt;
  if (header->mode < format::Mode::kCounts || header->mode > format::Mode::kExact ||
      header->latest_index > 1 || header->blocks_offset < header->file.size ||
      header->used < header->blocks_offset) {
    throw Failure("has a damaged header");
  }
  RawProcess process;
  process.header = *header;
  Parser parser(file, functions, process);
  parser.parse_blocks();
  parser.resolve_cells();
  parse_optional_records(file, parser.optional_records, process);
  return process;
}

void add_samples(Bytes file, RawProcess& process, uint32_t phase) {
  process.sampler = read_header<format::Samples>(file, format::kSamplesMagic);
  if (!process.sampler) return;
  for_each_record(file, process.sampler->file.size, [&](const RecordView& record, uint64_t) {
    if (record.kind == format::Kind::kStall)
      process.stalls.push_back(copy_of<format::Stall>(record.bytes));
    if (record.kind == format::Kind::kThreadSamples) {
      const auto queue = copy_of<format::ThreadSamples>(record.bytes);
      if (const auto thread =
              find_by_offset(process.threads, queue.thread - process.header.base.address()))
        process.threads[*thread].queued_ns += queue.queued_ns;
    }
    if (record.kind != format::Kind::kNodeSamples) return;
    const auto samples = copy_of<format::NodeSamples>(record.bytes);
    if (const auto node = process.find_node(samples.node); node && samples.phase < phase) {
      process.samples.emplace_back(*node, samples);
      process.nodes[*node].samples += samples.count;
      process.nodes[*node].sample_weight += samples.weight_ns;
    }
  });
}

}  // namespace callcap::reader
