#include "tools/sampler/libraries.h"

#include <elf.h>

#include <fstream>
#include <map>
#include <unordered_set>

#include "common/support/bytes.h"
#include "common/support/failure.h"

namespace callcap::sampler {
namespace {

using Symbols = std::unordered_set<std::string>;

template <class Header, class Section, class Symbol>
Symbols defined_symbols(Bytes file) {
  const auto from = [&](uint64_t offset) {
    return file.subspan(std::min<uint64_t>(offset, file.size()));
  };
  const auto header = copy_of<Header>(file);
  const auto section = [&](uint64_t index) {
    return copy_of<Section>(from(header.e_shoff + index * sizeof(Section)));
  };
  Symbols symbols;
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    const Section table = section(index);
    const uint64_t size =
        table.sh_type == SHT_DYNSYM ? std::min<uint64_t>(table.sh_size, file.size()) : 0;
    for (uint64_t offset = 0; offset < size; offset += sizeof(Symbol)) {
      const auto symbol = copy_of<Symbol>(from(table.sh_offset + offset));
      if (symbol.st_shndx != SHN_UNDEF)
        symbols.insert(text_in(file, section(table.sh_link).sh_offset + symbol.st_name));
    }
  }
  return symbols;
}

Symbols read_symbols(const std::string& path) try {
  const MappedFile file(path);
  return copy_of<Elf32_Ehdr>(file.bytes()).e_ident[EI_CLASS] == ELFCLASS64
             ? defined_symbols<Elf64_Ehdr, Elf64_Shdr, Elf64_Sym>(file.bytes())
             : defined_symbols<Elf32_Ehdr, Elf32_Shdr, Elf32_Sym>(file.bytes());
} catch (const Failure&) {
  return {};
}

}  // namespace

std::string library_defining(std::string_view symbol, uint32_t pid) {
  static std::map<std::string, Symbols> libraries;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  std::string found;
  // Libraries are mapped downwards, so the last that defines it was loaded first, and wins.
  for (std::string line; std::getline(maps, line);) {
    const std::string name = line.substr(line.rfind('/') + 1);
    if (line.find(" r-xp ") == std::string::npos || name.find(".so") == std::string::npos ||
        name.starts_with("libcallcap") || name.starts_with("ld-") ||
        line.find('/') == std::string::npos) {
      continue;
    }
    const auto [entry, is_new] = libraries.try_emplace(line.substr(line.find('/')));
    if (is_new) entry->second = read_symbols(fmt::format("/proc/{}/root{}", pid, entry->first));
    if (entry->second.contains(std::string(symbol))) found = name.substr(0, name.find(".so"));
  }
  return found;
}

}  // namespace callcap::sampler
