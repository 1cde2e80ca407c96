// How long the calls of a path took: its histogram.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace callcap {

using FunctionIndex = uint32_t;

// Few paths have one, so the others pay for one pointer.
class Durations {
 public:
  using Counts = std::map<uint64_t, uint64_t>;  // Calls, by nanoseconds.

  Durations() = default;
  Durations(const Durations& other) { *this += other; }
  Durations(Durations&&) = default;
  Durations& operator=(const Durations& other) { return *this = Durations(other); }
  Durations& operator=(Durations&&) = default;
  ~Durations() = default;

  void add(uint64_t ns, uint64_t calls);
  // Samples have seen calls of `least_ns`, up to twice that, spend `ns` in `function`.
  void add_samples(uint64_t least_ns, FunctionIndex function, uint64_t ns);
  Durations& operator+=(const Durations& other) {
    if (other.data_) add_all(*other.data_);
    return *this;
  }

  [[nodiscard]] const Counts& counts() const;
  [[nodiscard]] uint64_t calls() const;
  // The least duration that this percentage of the calls does not exceed.
  [[nodiscard]] uint64_t percentile(unsigned percent) const;
  // Samples tell calls apart only by a factor of two, so these may be more than the slowest 1%.
  struct Tail {
    uint64_t least_ns = 0;
    uint64_t calls = 0;
    std::vector<std::pair<double, FunctionIndex>> places;  // With their shares, largest first.
  };
  [[nodiscard]] Tail tail() const;

 private:
  struct Data {
    Counts counts;
    std::map<std::pair<uint64_t, FunctionIndex>, uint64_t> samples;
  };

  Data& data();
  void add_all(const Data& other);

  std::unique_ptr<Data> data_;
};

}  // namespace callcap
