#include "tools/sampler/stall_tracker.h"

#include <algorithm>
#include <cmath>

#include "common/recording/terms/limits.h"

namespace callcap::sampler {
namespace {

constexpr uint64_t kShortestStallNs = 1'000'000;
constexpr size_t kLongestAlwaysKept = 4;
constexpr size_t kMostPaths = 1024;

}  // namespace

void StallTracker::note(const Sample& sample, std::span<const OpenCall> calls, SampleFile& file) {
  for (Frame& frame : frames_) frame.queued_ns += sample.queued_ns;
  size_t depth = 0;
  for (; depth < std::min(frames_.size(), calls.size()) && frames_[depth].call == calls[depth];
       ++depth) {
    frames_[depth].stall.duration_ns += sample.weight_ns;
    frames_[depth].stall.blocked_ns += sample.blocked ? sample.weight_ns : 0;
  }
  while (frames_.size() > depth) close_innermost(file);
  if (depth != 0) {
    // A callee that has only just been seen has no duration yet, so its caller counts this sample.
    const bool is_own = depth == calls.size();
    const uint32_t call = is_own && calls.back().address == sample.node ? sample.call : 0;
    Part& part = frames_.back().parts[is_own ? call : calls[depth].address];
    part.ns += sample.weight_ns;
    if (part.longest_ns == 0) {
      part.culprit = calls[is_own ? depth - 1 : depth].address;
      part.culprit_call = call;
    }
  }
  for (const OpenCall& call : calls.subspan(depth)) {
    format::Stall& stall = frames_.emplace_back(Frame{call}).stall;
    stall.node = call.address;
    stall.start_ns = static_cast<int64_t>(sample.now_ns);
    stall.tid = sample.tid;
  }
}

void StallTracker::close_innermost(SampleFile& file) {
  Frame frame = std::move(frames_.back());
  frames_.pop_back();
  format::Stall& stall = frame.stall;
  stall.duration_ns -= std::min(frame.queued_ns, stall.duration_ns - stall.blocked_ns);
  if (stall.duration_ns == 0) return;
  const auto most =
      std::ranges::max_element(frame.parts, {}, [](const auto& one) { return one.second.ns; });
  const bool has_culprit = most != frame.parts.end() && most->second.ns > stall.duration_ns / 2;
  stall.culprit = has_culprit ? most->second.culprit : stall.node;
  stall.culprit_call = has_culprit ? most->second.culprit_call : 0;
  if (stall.duration_ns >= kShortestStallNs) keep(frame, file);
  if (frames_.empty()) return;
  Part& part = frames_.back().parts[stall.node];
  part.ns += stall.duration_ns;
  if (stall.duration_ns > part.longest_ns)
    part = {part.ns, stall.duration_ns, stall.culprit, stall.culprit_call};
}

// The path gives way whose longest call is least like a stall: one of its first, or else short.
bool StallTracker::make_room_for(const Kept& call) {
  const auto rank = [](const Kept& one) {
    return std::pair(one.number >= kFewestCallsForStall, one.duration_ns);
  };
  const auto least = std::ranges::min_element(
      kept_, {}, [&](const auto& one) { return rank(one.second.front()); });
  if (rank(least->second.front()) >= rank(call)) return false;
  for (const Kept& one : least->second) spare_records_.push_back(one.record);
  kept_.erase(least);
  return true;
}

// When a path has too many, the one goes that stands out least: it is short, or few calls away from
// a longer one. So a run of slow calls, such as a warm-up, cannot crowd out those that come later.
void StallTracker::keep(const Frame& frame, SampleFile& file) {
  constexpr size_t kNew = SIZE_MAX;
  if (kept_.size() == kMostPaths && !kept_.contains(frame.stall.node) &&
      !make_room_for({frame.stall.duration_ns, frame.call.number, kNew}))
    return;
  std::vector<Kept>& kept = kept_[frame.stall.node];
  kept.insert(
      std::ranges::upper_bound(kept, frame.stall.duration_ns, std::greater(), &Kept::duration_ns),
      {frame.stall.duration_ns, frame.call.number, kNew});
  const auto prominence = [&](const Kept& one) {
    double distance = INFINITY;
    for (const Kept* longer = kept.data(); longer != &one; ++longer)
      distance = std::min(distance, std::abs(static_cast<double>(longer->number) -
                                             static_cast<double>(one.number)));
    return static_cast<double>(one.duration_ns) * std::sqrt(distance);
  };
  size_t record = kNew;
  if (kept.size() > kMostStallsPerPath) {
    const auto least =
        std::ranges::min_element(kept.begin() + kLongestAlwaysKept, kept.end(), {}, prominence);
    record = least->record;
    kept.erase(least);
    if (record == kNew) return;
  }
  if (record == kNew && !spare_records_.empty()) {
    record = spare_records_.back();
    spare_records_.pop_back();
  }
  if (record == kNew) record = file.add<format::Stall>();
  std::ranges::find(kept, kNew, &Kept::record)->record = record;
  file.put(record, frame.stall);
}

}  // namespace callcap::sampler
