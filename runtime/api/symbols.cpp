#include "api/symbols.h"

#include <link.h>

#include "common/sys.h"

namespace callcap::runtime {
namespace {

struct ModuleSearch {
  uintptr_t address = 0;
  uintptr_t base = 0;
  const char* path = nullptr;
  const char* unwind_index = nullptr;
};

int find_module(dl_phdr_info* module, size_t /*size*/, void* data) {
  auto& search = *static_cast<ModuleSearch*>(data);
  bool contains = false;
  const char* unwind_index = nullptr;
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[index];
    const uintptr_t start = module->dlpi_addr + segment.p_vaddr;
    contains |= segment.p_type == PT_LOAD && search.address - start < segment.p_memsz;
    if (segment.p_type == PT_GNU_EH_FRAME) unwind_index = reinterpret_cast<const char*>(start);
  }
  if (!contains) return 0;
  search.base = module->dlpi_addr;
  search.path = module->dlpi_name;
  search.unwind_index = unwind_index;
  return 1;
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

uint64_t count_unloaded_modules() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* data) {
        *static_cast<uint64_t*>(data) = module->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

Symbol::Symbol(const void* address) : begin_(static_cast<const char*>(address)), end_(begin_) {
  ModuleSearch search{.address = reinterpret_cast<uintptr_t>(address)};
  if (address == nullptr) {
    module_and_offset_ << "(unknown)";
  } else if (dl_iterate_phdr(find_module, &search) == 0) {
    module_and_offset_ << "0x" << text::Hex{search.address};
  } else {
    const bool is_program = *search.path == '\0';
    module_ = text::after_last(is_program ? program_invocation_name : search.path, '/');
    module_and_offset_ << module_ << "+0x" << text::Hex{search.address - search.base};
    end_ = start_of_next_function(search.unwind_index, begin_);
    find_in_file(is_program ? "/proc/self/exe" : search.path, search.address - search.base);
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
      if (!is_better_name(name, name_)) continue;
      name_ = name;
      if (symbol.st_size != 0) end_ = begin_ + symbol.st_size;
    }
  }
}

Callee Symbol::as_callee(uint64_t id) const {
  return {.id = id,
          .name = name_ != nullptr ? name_ : module_and_offset_.c_str(),
          .file = module_,
          .flags = format::kCallSite,
          .code_begin = begin_,
          .code_end = end_};
}

}  // namespace callcap::runtime
