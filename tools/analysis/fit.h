// Changes estimates as little as their errors allow, so that their sums agree with what else is
// known. None becomes negative.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace callcap::analysis {

class Fit {
 public:
  // A value is part of at most one sum in each family. The last family comes out exactly.
  static constexpr size_t kFamilies = 3;
  using Sums = std::array<uint32_t, kFamilies>;
  static constexpr uint32_t kNone = 0;

  // A variance of 0 makes it binding.
  uint32_t add_sum(size_t family, double target, double variance = 0);
  // `dispersion` is its variance over its size. For a time that samples have found, that is the
  // interval between them.
  void add_value(double guess, double dispersion, Sums sums);

  void solve();

  // In the order in which they were added.
  [[nodiscard]] double operator[](size_t value) const { return values_[value].size; }
  [[nodiscard]] size_t size() const { return values_.size(); }

 private:
  struct Value {
    double size;
    float dispersion;
    Sums sums;
  };
  struct Sum {
    double target = 0;
    double variance = 0;
    double pull = 0;  // How far it has moved its values, in units of their variances.
    double total = 0;
    double step = 0;
  };

  // Both return how far the family's sums were off.
  double weigh(size_t family);
  double rescale(size_t family);

  std::vector<Value> values_;
  std::array<std::vector<Sum>, kFamilies> sums_{{{Sum()}, {Sum()}, {Sum()}}};
};

}  // namespace callcap::analysis
