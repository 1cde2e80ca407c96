#include "tools/binaries/kernel_symbols.h"

#include <algorithm>
#include <fstream>
#include <utility>

namespace callcap::binaries {

// A line reads "ffffffff81000000 T name", and may go on with a tab and a module.
void KernelSymbols::read() {
  std::ifstream list("/proc/kallsyms");
  for (std::string line; std::getline(list, line);) {
    char* rest = nullptr;
    const uint64_t address = std::strtoull(line.c_str(), &rest, 16);
    const std::string_view symbol = rest;
    if (symbol.size() < 4 || std::string_view("tTwW").find(symbol[1]) == std::string::npos)
      continue;
    if (address == 0) return;
    starts_.emplace_back(address, names_.size());
    (names_ += symbol.substr(3, symbol.find('\t') - 3)) += '\0';
  }
  std::ranges::sort(starts_);
}

std::string_view KernelSymbols::name_at(uint64_t address, uint64_t all_samples) {
  // Reading them takes a tenth of a second, which is worth it only for a good part of a run.
  constexpr uint64_t kFewest = 24;
  constexpr uint64_t kAlwaysEnough = 250;
  if (++questions_ > std::clamp(all_samples / 10, kFewest, kAlwaysEnough) &&
      !std::exchange(has_read_, true))
    read();
  const auto next = std::ranges::upper_bound(starts_, std::pair(address, SIZE_MAX));
  return next != starts_.begin() ? &names_[(next - 1)->second] : "";
}

}  // namespace callcap::binaries
