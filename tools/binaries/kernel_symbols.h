// The names of the kernel's functions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace callcap::binaries {

class KernelSymbols {
 public:
  // Empty if the kernel hides its addresses. Reading its names takes it about 50 ms, so the first
  // few addresses get none: most short runs then need not wait for that.
  std::string_view name_at(uint64_t address);

 private:
  void read();

  unsigned questions_ = 0;
  std::string names_;
  std::vector<std::pair<uint64_t, size_t>> starts_;  // With the offset of its name.
};

}  // namespace callcap::binaries
