#include "tools/analysis/waits.h"

#include <algorithm>

namespace callcap::analysis {

std::vector<TimeShare> estimate_waits(const RawProcess& raw, const std::vector<Values>& values) {
  std::vector<TimeShare> shares;
  for (const reader::RawSamples& samples : raw.samples) {
    const uint64_t whole = raw.nodes[samples.node].sample_weight;
    if (whole == 0) continue;
    const auto share_of = [&](uint64_t weight) {
      return to_whole_ns(static_cast<double>(values[samples.node].self_ns) *
                         static_cast<double>(std::min(weight, whole)) / static_cast<double>(whole));
    };
    shares.push_back({samples.node, share_of(samples.weight_ns), share_of(samples.blocked_ns)});
    if (samples.external_call.empty()) continue;
    shares.back().library_function = {
        .symbol = samples.external_call,
        .file = "",
        .library = samples.library.empty() ? Function::kUnknownLibrary : samples.library};
  }
  return shares;
}

}  // namespace callcap::analysis
