#pragma once

#include <cstdint>
#include <map>

namespace callcap {

// How long the calls of a path took: its histogram.
struct Durations {
  std::map<uint64_t, uint64_t> counts;  // Calls, by nanoseconds.
  uint64_t inner_calls = 0;  // Deeper rounds of a recursion. They are part of the others.

  void add(uint64_t ns, uint64_t calls) { counts[rounded(ns)] += calls; }
  Durations& operator+=(const Durations& other);

  [[nodiscard]] uint64_t calls() const;
  // The least duration that this percentage of the calls does not exceed.
  [[nodiscard]] uint64_t percentile(unsigned percent) const;
  // The same, if there had been so many more calls of one duration.
  [[nodiscard]] uint64_t percentile_with(unsigned percent, uint64_t calls, uint64_t ns) const;

  // Each process has its own rate of ticks. Rounded to under half a percent, their buckets add up.
  static uint64_t rounded(uint64_t ns);
};

}  // namespace callcap
