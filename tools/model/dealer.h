// Divides the times of a function's paths among its parts, such as its lines, in proportion. A path
// with little time gives all of it to one part, or a large tree would grow by every part on every
// path. The sums over all paths still come out right.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace callcap {

class Dealer {
 public:
  // By part. Their sum must be above 0.
  explicit Dealer(std::vector<double> weights)
      : weights_(std::move(weights)),
        whole_(std::accumulate(weights_.begin(), weights_.end(), 0.0)),
        owed_(weights_.size()) {}

  [[nodiscard]] double share_of(size_t part) const { return weights_[part] / whole_; }

  // Calls `pay(part, ns)` until all is given out.
  void deal(uint64_t ns, auto pay) {
    constexpr double kLeastNs = 100'000;
    for (size_t part = 0; part < owed_.size(); ++part)
      owed_[part] += static_cast<double>(ns) * share_of(part);
    while (ns != 0) {
      const auto most = std::ranges::max_element(owed_);
      const uint64_t paid = std::min(ns, static_cast<uint64_t>(std::max(*most + 1, kLeastNs)));
      *most -= static_cast<double>(paid);
      ns -= paid;
      pay(static_cast<size_t>(most - owed_.begin()), paid);
    }
  }

 private:
  std::vector<double> weights_;
  double whole_;
  std::vector<double> owed_;
};

}  // namespace callcap
