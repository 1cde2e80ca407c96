#include "tools/sampler/stall_tracker.h"

#include <algorithm>
#include <utility>

namespace callcap::sampler {
namespace {

constexpr uint64_t kShortestStallNs = 1'000'000;
constexpr size_t kDeepestPath = 48;
constexpr size_t kMostPerPath = 4;
constexpr size_t kMostPaths = 1024;

// Changes whenever its parent calls it anew.
uint64_t calls_of(const format::Node& node, const ProcessView& process) {
  constexpr int kMostCells = 16;
  uint64_t calls = load(node.calls);
  const format::Cell* cell = process.follow(node.cell);
  for (int left = kMostCells; left > 0 && cell != nullptr; --left) {
    calls += load(cell->count);
    const format::CellUse* use = process.use_of(*cell);
    cell = use != nullptr ? process.follow(use->older) : nullptr;
  }
  return calls;
}

}  // namespace

void StallTracker::note(const Sample& sample, uint32_t tid, const ProcessView& process,
                        SampleFile& file) {
  path_.clear();
  for (const auto* node = process.record_at<format::Node>(sample.node); node != nullptr;) {
    const auto* parent = process.record_at<format::Node>(process.address_of(node->parent.get()));
    if (parent == nullptr || parent >= node) break;
    path_.push_back(process.address_of(std::exchange(node, parent)));
  }
  std::ranges::reverse(path_);
  path_.resize(std::min(path_.size(), kDeepestPath));

  for (size_t depth = 0; depth < path_.size(); ++depth) {
    const uint64_t calls = calls_of(*process.record_at<format::Node>(path_[depth]), process);
    if (depth < frames_.size() && frames_[depth].stall.node == path_[depth] &&
        frames_[depth].calls == calls) {
      frames_[depth].stall.duration_ns += sample.weight_ns;
      frames_[depth].stall.blocked_ns += sample.blocked ? sample.weight_ns : 0;
      continue;
    }
    while (frames_.size() > depth) close_innermost(file);
    Frame& frame = frames_.emplace_back();
    frame.calls = calls;
    frame.stall.node = path_[depth];
    frame.stall.start_ns = static_cast<int64_t>(sample.now_ns);
    frame.stall.tid = tid;
  }
  while (frames_.size() > path_.size()) close_innermost(file);
  if (!frames_.empty() && sample.call != 0 && frames_.back().stall.node == sample.node)
    frames_.back().own_call = sample.call;
}

void StallTracker::close_innermost(SampleFile& file) {
  Frame frame = frames_.back();
  frames_.pop_back();
  format::Stall& stall = frame.stall;
  if (frame.longest_callee_ns <= stall.duration_ns / 2) {
    stall.culprit = stall.node;
    stall.culprit_call = frame.own_call;
  }
  if (stall.duration_ns >= kShortestStallNs) keep(stall, file);
  if (frames_.empty() || stall.duration_ns <= frames_.back().longest_callee_ns) return;
  frames_.back().longest_callee_ns = stall.duration_ns;
  frames_.back().stall.culprit = stall.culprit;
  frames_.back().stall.culprit_call = stall.culprit_call;
}

void StallTracker::keep(const format::Stall& stall, SampleFile& file) {
  if (kept_.size() == kMostPaths && !kept_.contains(stall.node)) return;
  auto& of_path = kept_[stall.node];
  if (of_path.size() < kMostPerPath) of_path.emplace_back(0, file.add<format::Stall>());
  auto& [duration_ns, index] = *std::ranges::min_element(of_path);
  if (stall.duration_ns <= duration_ns) return;
  duration_ns = stall.duration_ns;
  auto& record = file.change<format::Stall>(index) = stall;
  record.record = {sizeof record, format::Stall::kKind};
}

}  // namespace callcap::sampler
