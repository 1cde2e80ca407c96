#include <map>

#include "common/recording/format/collected.h"
#include "common/recording/format/samples.h"
#include "common/recording/store/contents.h"

namespace callcap::recording {
namespace {

using format::Kind;

constexpr uint64_t kNsPerCall = 1000;

// Allocations, counters, traces and ranges all hang on particular paths.
bool needs_all_paths(const PlacedRecord& record) {
  if (record.kind == Kind::kThread)
    return copy_of<format::Thread>(record.bytes).rings[format::kTrace].address() != 0;
  return record.kind == Kind::kNodeValues || record.kind == Kind::kSavedThread;
}

std::vector<bool> choose_rows(uint64_t least, const Contents& contents) {
  const std::vector<NodeRow>& rows = contents.rows;
  const auto row_at = [&](uint64_t address) -> size_t {
    return std::ranges::lower_bound(rows, address - contents.header.base.address(), {},
                                    &NodeRow::offset) -
           rows.begin();
  };
  // The last of each is for addresses beyond all rows.
  std::vector<uint64_t> weights(rows.size() + 1);
  std::vector<bool> kept(rows.size() + 1);
  for (const ThreadPosition& position : contents.positions) kept[row_at(position.node)] = true;
  // An untimed path has its time in samples alone.
  const auto add_weight = [&](const RecordView& record, uint64_t /*offset*/) {
    if (record.kind != Kind::kNodeSamples) return;
    const auto samples = copy_of<format::NodeSamples>(record.bytes);
    weights[row_at(samples.node)] += samples.weight_ns / kNsPerCall;
  };
  if (contents.samples.size() >= sizeof(format::Samples))
    for_each_record(contents.samples, copy_of<format::FileHeader>(contents.samples).size,
                    add_weight);
  const ClockPair& start = contents.header.start;
  const ClockPair& latest = contents.header.latest[contents.header.latest_index % 2];
  const uint64_t ticks_per_call =
      (latest.ticks - start.ticks) / ((latest.ns - start.ns) / kNsPerCall + 1) + 1;
  for (size_t index = rows.size(); index-- > 0;) {
    const NodeRow& row = rows[index];
    weights[index] += row.calls + row.fast_calls + row.self_ticks / ticks_per_call;
    if (weights[index] >= least || row.function == NodeRow::kNoFunction) kept[index] = true;
    if (kept[index]) kept[row.parent] = kept[row.target] = true;
    if (row.parent != index) weights[row.parent] += weights[index];
  }
  return kept;
}

// Without marks, no counts were saved.
void move_block_rows(const std::vector<uint32_t>& new_indexes, std::vector<BlockRow>& block_rows) {
  std::map<uint32_t, BlockRow> sums;
  for (const BlockRow& one : block_rows) {
    BlockRow& sum = sums[new_indexes[one.row]];
    sum.row = new_indexes[one.row];
    sum.phase = std::max(sum.phase, one.phase);
    sum.counts.resize(one.counts.size());
    std::ranges::transform(sum.counts, one.counts, sum.counts.begin(), std::plus());
  }
  block_rows.clear();
  for (auto& [row, sum] : sums) block_rows.push_back(std::move(sum));
}

}  // namespace

void drop_cold_paths(uint64_t least, Contents& contents) {
  if (least == 0 || contents.rows.empty() || std::ranges::any_of(contents.records, needs_all_paths))
    return;
  const std::vector<NodeRow>& rows = contents.rows;
  const std::vector<bool> kept = choose_rows(least, contents);

  // A thread's first two rows are its root and its "[other paths]".
  std::vector<uint32_t> other_paths(rows.size());
  std::vector<uint32_t> new_indexes(rows.size());
  std::vector<NodeRow> result;
  std::map<std::pair<uint32_t, uint32_t>, NodeRow> sums;
  for (uint32_t index = 0; index < rows.size(); ++index) {
    NodeRow row = rows[index];
    other_paths[index] = row.parent == index ? result.size() + 1 : other_paths[row.parent];
    if (kept[index]) {
      new_indexes[index] = result.size();
      row.parent = new_indexes[row.parent];
      row.target = new_indexes[row.target];
      result.push_back(row);
      continue;
    }
    NodeRow& sum = sums[{other_paths[index], row.function}];
    sum.calls += row.calls;
    sum.fast_calls += row.fast_calls;
    sum.self_ticks += row.self_ticks;
    sum.longest = std::max(sum.longest, row.longest);
    sum.phase = std::max(sum.phase, row.phase);
    sum.flags |= row.flags & format::Node::kUntimedInThunk;
  }
  // Where a function has one path, its count alone takes as much room.
  if (4 * (result.size() + sums.size()) > 3 * rows.size()) return;
  uint32_t place = rows.back().place;
  for (auto& [key, sum] : sums) {
    sum.place = ++place;
    sum.parent = key.first;
    sum.function = key.second;
    sum.target = result.size();
    result.push_back(sum);
  }
  for (uint32_t index = 0; index < rows.size(); ++index) {
    if (!kept[index]) new_indexes[index] = sums[{other_paths[index], rows[index].function}].target;
  }
  move_block_rows(new_indexes, contents.block_rows);
  contents.rows = std::move(result);
  if (contents.header.limit == Limit::kNone) contents.header.limit = Limit::kMaxSize;
}

}  // namespace callcap::recording
