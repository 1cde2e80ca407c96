#include "tools/sampler/libraries.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "tools/binaries/address_spaces.h"

namespace callcap::sampler {

std::string library_defining(std::string_view symbol, uint32_t pid) {
  static std::map<std::string, std::set<std::string, std::less<>>> exports;  // By path.
  const std::vector<binaries::Mapping> mappings = binaries::read_mappings(pid);
  // Libraries are mapped downwards, so the last that defines it was loaded first, and wins.
  for (const binaries::Mapping& mapping : std::views::reverse(mappings)) {
    std::string name = binaries::library_name(mapping.path);
    if (!binaries::may_define_imports(name)) continue;
    const auto [entry, is_new] = exports.try_emplace(mapping.path);
    auto& symbols = entry->second;
    if (is_new) {
      binaries::ElfFile(fmt::format("/proc/{}/root{}", pid, mapping.path))
          .for_each_symbol(SHT_DYNSYM,
                           [&](const GElf_Sym&, std::string_view one) { symbols.emplace(one); });
    }
    if (symbols.contains(symbol)) return name;
  }
  return "";
}

}  // namespace callcap::sampler
