#include <llvm/ADT/DenseMap.h>

#include <bitset>
#include <unordered_map>

#include "tools/model/code.h"
#include "tools/reader/decode.h"
#include "tools/reader/header.h"
#include "tools/reader/index.h"

namespace callcap::reader {
namespace {

using format::Kind;
using recording::NodeRow;
using recording::PlacedRecord;

// A node's numbers at some point, and how much of them came while a sampler was there.
struct Numbers {
  uint64_t calls = 0;
  uint64_t fast_calls = 0;
  uint64_t self_ticks = 0;
  uint32_t longest = 0;
  uint64_t sampled_calls = 0;
  uint64_t sampled_ticks = 0;

  // `later` is a row or a saved node.
  template <class T>
  void advance_to(const T& later, bool was_sampled) {
    if (was_sampled) {
      sampled_calls += later.calls - std::min(calls, later.calls);
      sampled_ticks += later.self_ticks - std::min(self_ticks, later.self_ticks);
    }
    calls = later.calls;
    fast_calls = later.fast_calls;
    self_ticks = later.self_ticks;
    longest = std::max(longest, later.longest);
  }
};

class SecondFormatDecoder {
 public:
  SecondFormatDecoder(const recording::Contents& contents, uint32_t phase, Index& index,
                      KnownFunctions& functions, RawProcess& process)
      : contents_(contents),
        end_phase_(phase != 0 ? phase : UINT32_MAX),
        index_(index),
        functions_(functions),
        process_(process) {
    for (size_t one = 1; one < was_sampled_.size(); ++one) {
      const uint8_t change = contents.header.sampler_changes[one];
      was_sampled_[one] = change != 0 ? change == 1 : was_sampled_[one - 1];
    }
    if (phase != 0) process.expects_sampler = was_sampled_[phase % was_sampled_.size()];
    if (process.costs.clock_read != 0) was_sampled_.set();  // In between, it has sampled itself.
  }

  // Returns the moment of the phase's mark.
  ClockPair decode_tree() {
    process_.cut_short = contents_.cut_short;
    process_.bad_records = contents_.bad_records;
    ClockPair moment{};
    for (const PlacedRecord& record : contents_.records) {
      if (record.kind == Kind::kSavedNode) {
        add_saved_node(copy_of<format::SavedNode>(record.bytes), record.offset);
      } else if (record.kind == Kind::kSavedThread) {
        const auto saved = copy_of<format::SavedThread>(record.bytes);
        has_marks_ = true;
        if (saved.phase == end_phase_)
          saved_threads_[index_.offset_of(saved.thread.address())] = saved;
      } else if (record.kind != Kind::kThread) {
        index_.records.push_back(record);
      }
      if (record.kind == Kind::kMark && copy_of<format::Mark>(record.bytes).phase == end_phase_)
        moment = copy_of<format::Mark>(record.bytes).moment;
    }
    const std::vector<recording::ThreadPosition> positions = add_threads();
    add_rows();
    add_block_counts();
    if (has_marks_) add_longest_calls();
    for (size_t index = 0; index < positions.size(); ++index) {
      RawThread& thread = process_.threads[index];
      thread.current = index_.node_at(positions[index].node);
      if (thread.current)
        thread.current_call =
            index_.external_symbol(*thread.current, positions[index].external_call);
    }
    return moment;
  }

 private:
  static constexpr NodeIndex kBad = UINT32_MAX;

  void add_saved_node(const format::SavedNode& saved, uint64_t offset) {
    if (saved.phase >= end_phase_) return;
    const uint64_t node = saved.node.from(offset);
    if (node >> 63U != 0) return;  // It is damaged, and the map keeps such keys for itself.
    saved_nodes_[node].advance_to(saved, was_sampled_[saved.phase]);
    if (saved.longest != 0) saved_longest_.emplace_back(node, saved);
  }

  std::vector<recording::ThreadPosition> add_threads() {
    std::vector<recording::ThreadPosition> positions;
    for (const PlacedRecord& record : contents_.records) {
      if (record.kind != Kind::kThread || positions.size() == contents_.positions.size()) continue;
      auto thread = copy_of<format::Thread>(record.bytes);
      positions.push_back(contents_.positions[positions.size()]);
      if (end_phase_ != UINT32_MAX) {
        // All zero for one that had not begun.
        const format::SavedThread& saved = saved_threads_[record.offset];
        positions.back() = {.node = saved.current.address()};
        thread.stopwatch = saved.stopwatch;
        thread.last_event = saved.last_event;
        thread.growth_ticks = saved.growth_ticks;
        thread.lost_calls = saved.lost_calls;
        thread.finished = saved.finished;
      }
      threads_by_root_[index_.offset_of(thread.root.address())] = index_.threads.size();
      index_.add_thread(thread, record.offset, process_);
    }
    return positions;
  }

  void add_rows() {
    const size_t count = contents_.rows.size();
    process_.nodes.reserve(count);
    process_.fast_calls.reserve(count);
    index_.node_offsets.reserve(count);
    index_.function_records.reserve(count);
    nodes_.reserve(count);
    for (const NodeRow& row : contents_.rows) {
      Numbers numbers = saved_nodes_.lookup(row.offset());
      if (row.phase < end_phase_) numbers.advance_to(row, was_sampled_[row.phase]);
      const bool is_root = row.parent == nodes_.size();
      const bool is_link = row.target != nodes_.size();
      nodes_.push_back(is_link ? add_link(row, numbers) : add_node(row, is_root));
      if (nodes_.back() == kBad) {
        ++process_.bad_records;
      } else {
        add_numbers(row, numbers, nodes_[row.parent], nodes_.back());
      }
    }
  }

  NodeIndex add_link(const NodeRow& row, const Numbers& numbers) {
    const NodeIndex from = row.parent < nodes_.size() ? nodes_[row.parent] : kBad;
    const NodeIndex to = nodes_[row.target];
    if (from == kBad || to == kBad || process_.nodes[from].thread != process_.nodes[to].thread)
      return kBad;
    process_.links.push_back({.from = from, .to = to, .calls = numbers.calls + numbers.fast_calls});
    return to;
  }

  NodeIndex add_node(const NodeRow& row, bool is_root) {
    const auto own = static_cast<NodeIndex>(process_.nodes.size());
    RawNode node{.place = row.place, .parent = is_root ? own : nodes_[row.parent]};
    const Bytes* record = nullptr;
    if (is_root) {
      const auto thread = threads_by_root_.find(row.offset());
      if (thread == threads_by_root_.end()) return kBad;
      node.thread = thread->second;
    } else {
      if (node.parent == kBad) return kBad;
      node.thread = process_.nodes[node.parent].thread;
      node.function = FunctionTable::kOtherPaths;
    }
    if (!is_root && row.function != NodeRow::kNoFunction) {
      record = &(*contents_.functions)[row.function];
      const KnownFunctions::Known* function = functions_.find(row.function, *record, process_);
      if (function == nullptr) return kBad;
      node.function = function->index;
      node.unwanted = (function->flags & abi::kUnwanted) != 0;
      node.kept = (function->flags & abi::kKept) != 0;
      node.is_scope = function->is_scope;
      node.is_case = function->is_case;
      node.is_fold = function->is_fold;
      node.is_compiled = (function->flags & abi::kCompilerMask) != 0;
      node.is_to_be_timed = (function->flags & abi::kTimed) != 0;
      node.is_inner = (row.flags & format::Node::kFirstAppearance) == 0;
      node.continues = function->continues;
      if (function->code) process_.block_counts.push_back({own, function->code});
    }
    process_.nodes.push_back(node);
    index_.node_offsets.push_back(row.offset());
    index_.function_records.push_back(record);
    return own;
  }

  void add_longest_calls() {
    const auto add = [&](uint64_t offset, const auto& numbers) {
      const auto node = index_.node_at(index_.header.base.address() + offset);
      if (node && numbers.longest != 0 && numbers.phase < end_phase_)
        process_.longest_calls.push_back(
            {*node, numbers.phase, format::lengthen_ticks(numbers.longest)});
    };
    for (const auto& [offset, saved] : saved_longest_) add(offset, saved);
    for (const NodeRow& row : contents_.rows) add(row.offset(), row);
  }

  // Of each row, the latest that is older than the end.
  void add_block_counts() {
    if (process_.block_counts.empty()) return;
    std::vector<const recording::BlockRow*> latest(nodes_.size());
    for (const recording::BlockRow& one : contents_.block_rows) {
      if (one.phase < end_phase_ &&
          (latest[one.row] == nullptr || latest[one.row]->phase < one.phase))
        latest[one.row] = &one;
    }
    for (RawBlockCounts& sum : process_.block_counts) sum.counts.resize(sum.code->counters + 1);
    for (const recording::BlockRow* one : latest) {
      if (one == nullptr) continue;
      const auto sum = std::ranges::lower_bound(process_.block_counts, nodes_[one->row], {},
                                                &RawBlockCounts::node);
      if (sum == process_.block_counts.end() || sum->node != nodes_[one->row] ||
          sum->code->counters != one->counts.size()) {
        ++process_.bad_records;
        continue;
      }
      for (size_t index = 0; index < one->counts.size(); ++index)
        sum->counts[index + 1] += one->counts[index];
    }
  }

  // A timed call ends an interval of its caller, and then one of its own.
  void add_numbers(const NodeRow& row, const Numbers& numbers, NodeIndex caller, NodeIndex callee) {
    const uint64_t untimed =
        (row.flags & format::Node::kUntimedInThunk) != 0 ? numbers.sampled_calls : 0;
    RawNode& node = process_.nodes[callee];
    node.untimed |= (row.flags & format::Node::kUntimed) != 0;
    node.calls += numbers.calls + numbers.fast_calls;
    node.self_ticks += numbers.self_ticks;
    node.sampled_ticks += numbers.sampled_ticks;
    node.longest_ticks = std::max(node.longest_ticks, format::lengthen_ticks(numbers.longest));
    node.intervals += numbers.calls - untimed;
    process_.nodes[caller].intervals += numbers.calls - untimed;
    if (numbers.fast_calls + untimed != 0)
      process_.fast_calls.push_back({caller, callee, numbers.fast_calls + untimed, untimed});
  }

  const recording::Contents& contents_;
  uint32_t end_phase_;  // The first that is left out.
  Index& index_;
  KnownFunctions& functions_;
  RawProcess& process_;
  std::bitset<format::kLastPhase + 1> was_sampled_;
  bool has_marks_ = false;
  std::vector<std::pair<uint64_t, format::SavedNode>> saved_longest_;  // These four by offset.
  llvm::DenseMap<uint64_t, Numbers> saved_nodes_;
  std::unordered_map<uint64_t, format::SavedThread> saved_threads_;
  std::unordered_map<uint64_t, uint32_t> threads_by_root_;
  std::vector<NodeIndex> nodes_;  // By row. For a link, its target.
};

}  // namespace

Decoded decode_format_2(const recording::Contents& contents, uint32_t phase,
                        KnownFunctions& functions) {
  Decoded decoded{process_from(contents.header), ""};
  Index index{contents.header};
  decoded.process.tells_timed_calls = true;
  decoded.process.about.has_kernel_accounts = true;
  functions.forget_users();
  const ClockPair moment =
      SecondFormatDecoder(contents, phase, index, functions, decoded.process).decode_tree();
  finish_decoding(index, contents.samples, phase, moment, functions, decoded);
  return decoded;
}

}  // namespace callcap::reader
