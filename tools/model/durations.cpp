#include "tools/model/durations.h"

#include <algorithm>
#include <bit>

namespace callcap {

uint64_t Durations::rounded(uint64_t ns) {
  const int dropped = std::max(static_cast<int>(std::bit_width(ns)) - 8, 0);
  return (ns >> dropped << dropped) + (uint64_t{1} << dropped) / 2;
}

Durations& Durations::operator+=(const Durations& other) {
  for (const auto& [ns, calls] : other.counts) counts[ns] += calls;
  inner_calls += other.inner_calls;
  return *this;
}

uint64_t Durations::calls() const {
  uint64_t sum = 0;
  for (const auto& [ns, calls] : counts) sum += calls;
  return sum;
}

uint64_t Durations::percentile(unsigned percent) const {
  const uint64_t rank = (calls() * percent + 99) / 100;
  uint64_t passed = 0;
  for (const auto& [ns, calls] : counts) {
    passed += calls;
    if (passed >= rank) return ns;
  }
  return 0;
}

uint64_t Durations::percentile_with(unsigned percent, uint64_t calls, uint64_t ns) const {
  Durations all = *this;
  all.counts[ns] += calls;
  return all.percentile(percent);
}

}  // namespace callcap
