#include "tools/model/durations.h"

#include <algorithm>
#include <bit>

namespace callcap {
namespace {

// Each process has its own rate of ticks. Rounded to under half a percent, their buckets add up.
uint64_t rounded_to_eight_bits(uint64_t ns) {
  const int dropped = std::max(static_cast<int>(std::bit_width(ns)) - 8, 0);
  return (ns >> dropped << dropped) + (uint64_t{1} << dropped) / 2;
}

}  // namespace

Durations::Data& Durations::data() {
  if (!data_) data_ = std::make_unique<Data>();
  return *data_;
}

void Durations::add(uint64_t ns, uint64_t calls) {
  data().counts[rounded_to_eight_bits(ns)] += calls;
}

void Durations::add_samples(uint64_t least_ns, FunctionIndex function, uint64_t ns) {
  data().samples[{rounded_to_eight_bits(least_ns), function}] += ns;
}

void Durations::add_all(const Data& other) {
  for (const auto& [ns, calls] : other.counts) data().counts[ns] += calls;
  for (const auto& [place, ns] : other.samples) data().samples[place] += ns;
}

const Durations::Counts& Durations::counts() const {
  static const Counts kNone;
  return data_ ? data_->counts : kNone;
}

uint64_t Durations::calls() const {
  uint64_t sum = 0;
  for (const auto& [ns, calls] : counts()) sum += calls;
  return sum;
}

uint64_t Durations::percentile(unsigned percent) const {
  const uint64_t rank = (calls() * percent + 99) / 100;
  uint64_t passed = 0;
  for (const auto& [ns, calls] : counts()) {
    passed += calls;
    if (passed >= rank) return ns;
  }
  return 0;
}

Durations::Tail Durations::tail() const {
  Tail tail;
  if (!data_) return tail;
  const uint64_t p99 = percentile(99);
  const auto first = data_->samples.lower_bound({p99 / 2 + 1, 0});
  if (first == data_->samples.end()) return tail;
  tail.least_ns = first->first.first;
  for (auto one = counts().lower_bound(tail.least_ns); one != counts().end(); ++one)
    tail.calls += one->second;
  std::map<FunctionIndex, double> weights;
  double whole = 0;
  for (auto one = first; one != data_->samples.end(); ++one) {
    weights[one->first.second] += static_cast<double>(one->second);
    whole += static_cast<double>(one->second);
  }
  for (const auto& [function, weight] : weights)
    tail.places.emplace_back(weight / std::max(whole, 1.0), function);
  std::ranges::sort(tail.places, std::greater());
  return tail;
}

}  // namespace callcap
