#include "tools/binaries/kernel_symbols.h"

#include <algorithm>
#include <fstream>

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

std::string_view KernelSymbols::name_at(uint64_t address) {
  constexpr unsigned kWithoutNames = 24;
  if (questions_ <= kWithoutNames && questions_++ == kWithoutNames) read();
  const auto next = std::ranges::upper_bound(starts_, std::pair(address, SIZE_MAX));
  return next != starts_.begin() ? &names_[(next - 1)->second] : "";
}

}  // namespace callcap::binaries
