#include "tools/sampler/timeline.h"

#include <algorithm>

namespace callcap::sampler {

using format::Slice;

Timeline::Timeline(SampleFile& file, size_t most_slices) : file_(file), most_slices_(most_slices) {
  for (size_t record = 0; record < file.size(); ++record) {
    const format::Kind kind = file.get<Slice>(record).record.kind;
    if (kind == Slice::kKind) ++used_;
    if (kind == Slice::kKind || kind == format::Kind::kUnpublished) records_.push_back(record);
  }
}

void Timeline::add(const Slice& slice) {
  if (used_ >= most_slices_) coarsen();
  append(slice);
}

void Timeline::add_queued(uint32_t thread_number, uint64_t ns) {
  const auto newest = newest_.find(thread_number);
  if (newest == newest_.end()) return;
  auto& slice = file_.change<Slice>(newest->second);
  slice.queued_ns = std::min(slice.queued_ns + ns, slice.weight_ns);
}

void Timeline::append(const Slice& slice) {
  const auto newest = newest_.find(slice.thread_number);
  if (newest != newest_.end() && join(file_.change<Slice>(newest->second), slice)) return;
  if (used_ >= most_slices_) return;
  if (used_ == records_.size()) records_.push_back(file_.add<Slice>());
  file_.put(newest_[slice.thread_number] = records_[used_++], slice);
}

bool Timeline::join(Slice& last, const Slice& next) {
  const bool continues = last.end_ns == next.start_ns && last.node == next.node &&
                         last.call == next.call && last.blocked == next.blocked &&
                         last.tid == next.tid;
  if (!continues && next.end_ns - last.start_ns > resolution_ns_) return false;
  const uint64_t weight_ns = last.weight_ns + next.weight_ns;
  if (continues) {
    last.queued_ns += next.queued_ns;
    last.draws += next.draws;
  } else {
    Slice drawn = std::uniform_int_distribution<uint64_t>(
                      1, std::max<uint64_t>(weight_ns, 1))(random_) <= next.weight_ns
                      ? next
                      : last;
    drawn.queued_ns = static_cast<uint64_t>(
        static_cast<double>(drawn.queued_ns) * static_cast<double>(weight_ns) /
        static_cast<double>(std::max<uint64_t>(drawn.weight_ns, 1)));
    drawn.record = last.record;
    drawn.start_ns = last.start_ns;
    drawn.draws = 1;
    last = drawn;
  }
  last.end_ns = next.end_ns;
  last.weight_ns = weight_ns;
  return true;
}

void Timeline::coarsen() {
  constexpr int64_t kFirstResolutionNs = 250'000;
  constexpr int64_t kCoarsestNs = INT64_MAX / 4;
  std::vector<Slice> slices;
  while (used_ > most_slices_ * 2 / 3 && resolution_ns_ < kCoarsestNs) {
    resolution_ns_ = std::max(2 * resolution_ns_, kFirstResolutionNs);
    slices.clear();
    for (size_t index = 0; index < used_; ++index) {
      slices.push_back(file_.get<Slice>(records_[index]));
      file_.change<Slice>(records_[index]).record.kind = format::Kind::kUnpublished;
    }
    used_ = 0;
    newest_.clear();
    for (const Slice& slice : slices) append(slice);
  }
}

}  // namespace callcap::sampler
