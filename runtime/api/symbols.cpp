#include "runtime/api/symbols.h"

#include <dlfcn.h>
#include <link.h>

#include "common/base/sys.h"

namespace callcap::runtime {
namespace {

// Unlike dl_iterate_phdr this takes no lock, which another thread may have held at a fork.
bool find_module(const void* address, dl_find_object& module) {
  return _dl_find_object(const_cast<void*>(address), &module) == 0;
}

// A stripped module still lists its functions' starts, in order, in .eh_frame_hdr.
const char* start_of_next_function(const char* unwind_index, const char* address) {
  constexpr uint32_t kUsualEncodings = 0x3b031b01;
  const auto* words = reinterpret_cast<const int32_t*>(unwind_index);
  if (words == nullptr || static_cast<uint32_t>(words[0]) != kUsualEncodings) return address;
  const char* previous = nullptr;
  for (int32_t index = 0; index < words[2]; ++index) {
    const char* start = unwind_index + words[3 + 2 * index];
    if (start > address) return previous == address ? start : address;
    previous = start;
  }
  // The last function is followed by the end of the code, and that by this index.
  return previous == address ? unwind_index : address;
}

// Of several names for one function, users know the one without underscores: write, not __write.
bool is_better_name(const char* name, const char* best) {
  if (best == nullptr) return true;
  while (*name == '_' && *best == '_') {
    ++name;
    ++best;
  }
  if (*name == '_' || *best == '_') return *best == '_';
  return text::length(name) < text::length(best);
}

}  // namespace

uint64_t module_key(const void* address) {
  dl_find_object module;
  if (!find_module(address, module)) return 0;
  auto key = uint64_t{reinterpret_cast<uintptr_t>(module.dlfo_map_end)};
  for (const char* name = module.dlfo_link_map->l_name; *name != '\0'; ++name)
    key = key * 131 + static_cast<unsigned char>(*name);
  return key;
}

Symbol::Symbol(const void* address) : begin_(static_cast<const char*>(address)), end_(begin_) {
  dl_find_object module;
  if (address == nullptr) {
    module_and_offset_ << "(unknown)";
  } else if (!find_module(address, module)) {
    module_and_offset_ << "0x" << text::Hex{reinterpret_cast<uintptr_t>(address)};
  } else {
    const char* path = module.dlfo_link_map->l_name;
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - module.dlfo_link_map->l_addr;
    module_ = text::after_last(*path == '\0' ? program_invocation_name : path, '/');
    module_and_offset_ << module_ << "+0x" << text::Hex{offset};
    end_ = start_of_next_function(static_cast<const char*>(module.dlfo_eh_frame), begin_);
    find_in_file(*path == '\0' ? "/proc/thread-self/exe" : path, offset);
  }
}

Symbol::~Symbol() {
  if (file_ != nullptr) sys::unmap(file_, file_size_);
}

void Symbol::find_in_file(const char* path, uintptr_t offset) {
  const sys::File file(path, O_RDONLY);
  const long size = file.size();
  if (size < static_cast<long>(sizeof(ElfW(Ehdr)))) return;
  file_size_ = static_cast<size_t>(size);
  file_ = static_cast<const char*>(sys::map(file_size_, PROT_READ, MAP_PRIVATE, file.fd()));
  if (file_ == nullptr) return;

  // The file may have been replaced since it was loaded.
  const auto fits = [&](size_t start, size_t length) {
    return start <= file_size_ && length <= file_size_ - start;
  };
  const auto& elf = *reinterpret_cast<const ElfW(Ehdr)*>(file_);
  if (!fits(elf.e_shoff, elf.e_shnum * sizeof(ElfW(Shdr)))) return;
  const auto* sections = reinterpret_cast<const ElfW(Shdr)*>(file_ + elf.e_shoff);
  for (const ElfW(Shdr)* table = sections; table < sections + elf.e_shnum; ++table) {
    if (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) continue;
    if (table->sh_link >= elf.e_shnum || !fits(table->sh_offset, table->sh_size)) continue;
    const ElfW(Shdr)& strings = sections[table->sh_link];
    if (strings.sh_size == 0 || !fits(strings.sh_offset, strings.sh_size)) continue;
    if (file_[strings.sh_offset + strings.sh_size - 1] != '\0') continue;

    const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(file_ + table->sh_offset);
    for (size_t index = 0; index < table->sh_size / sizeof *symbols; ++index) {
      const ElfW(Sym)& symbol = symbols[index];
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_value != offset || (type != STT_FUNC && type != STT_NOTYPE)) continue;
      if (symbol.st_name == 0 || symbol.st_name >= strings.sh_size) continue;
      const char* name = file_ + strings.sh_offset + symbol.st_name;
      // Those with a $ only tell code from data.
      if (*name == '$' || !is_better_name(name, name_)) continue;
      name_ = name;
      if (symbol.st_size != 0) end_ = begin_ + symbol.st_size;
    }
  }
}

Description Symbol::describe(uint64_t id) const {
  return {.id = id,
          .name = name_ != nullptr ? name_ : module_and_offset_.c_str(),
          .file = module_,
          .flags = abi::kCallSite,
          .code_begin = begin_,
          .code_end = end_};
}

}  // namespace callcap::runtime
