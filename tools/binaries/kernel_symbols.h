// The names of the kernel's functions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace callcap::binaries {

class KernelSymbols {
 public:
  // Empty if the kernel hides its addresses, and for the first few addresses.
  std::string_view name_at(uint64_t address, uint64_t all_samples);

 private:
  void read();

  uint64_t questions_ = 0;
  bool has_read_ = false;
  std::string names_;
  std::vector<std::pair<uint64_t, size_t>> starts_;  // With the offset of its name.
};

}  // namespace callcap::binaries
