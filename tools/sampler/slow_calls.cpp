#include "tools/sampler/slow_calls.h"

#include <algorithm>

namespace callcap::sampler {
namespace {

constexpr size_t kMostSlowRecords = 8192;
constexpr size_t kMostPlacesInCall = 256;

}  // namespace

void SlowCalls::note(const Sample& sample, std::span<const OpenCall> calls,
                     const ProcessView& process, SampleFile& file) {
  size_t depth = 0;
  const auto finish_deeper = [&] {
    for (; pending_.size() > depth; pending_.pop_back())
      finish(pending_.back(), sample.phase, file);
  };
  for (const OpenCall& call : calls) {
    const auto* histogram =
        process.record_at<format::Histogram>(process.address_of(call.node->values.get()));
    if (histogram == nullptr || call.node->is(format::Node::kUntimed)) continue;
    if (depth == pending_.size() || pending_[depth].call != call) {
      finish_deeper();
      pending_.push_back({call, histogram});
    }
    auto& weights = pending_[depth++].weights;
    const std::pair place(sample.node, sample.call);
    if (weights.size() < kMostPlacesInCall || weights.contains(place))
      weights[place] += sample.weight_ns;
  }
  finish_deeper();
}

// A call of a common length has been overwritten by now, and is no loss.
void SlowCalls::finish(const Pending& pending, uint32_t phase, SampleFile& file) {
  const auto& last_calls = pending.histogram->last_calls;
  const auto* found = std::ranges::find(last_calls, static_cast<uint32_t>(pending.call.number));
  if (found == std::end(last_calls)) return;
  const auto octave = static_cast<uint32_t>(found - last_calls);
  for (const auto& [place, weight_ns] : pending.weights) {
    const std::tuple key{pending.call.address, place.first, uint64_t{place.second}, octave, phase};
    if (records_.size() == kMostSlowRecords && !records_.contains(key)) continue;
    const auto [entry, is_new] = records_.try_emplace(key);
    if (is_new) entry->second = file.add<format::SlowSamples>();
    auto& record = file.change<format::SlowSamples>(entry->second);
    std::tie(record.node, record.place, record.call, record.octave, record.phase) = key;
    record.weight_ns += weight_ns;
  }
}

}  // namespace callcap::sampler
