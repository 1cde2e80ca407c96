#include "runtime/heap/libc_symbols.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <span>

namespace callcap::heap {
namespace {

using Symbol = ElfW(Sym);
using Segment = ElfW(Phdr);

class LoadedLibrary {
 public:
  explicit LoadedLibrary(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  void redirect(std::span<const Redirection> redirections) const {
    const Segment* segment = segment_at(table<Symbol>(DT_SYMTAB));
    if (segment == nullptr || table<uint32_t>(DT_GNU_HASH) == nullptr ||
        !protect(*segment, PROT_WRITE))
      return;
    for (const Redirection& one : redirections) {
      Symbol* symbol = find(one.symbol);
      if (symbol == nullptr || ELF32_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
      *one.original = reinterpret_cast<void*>(base_ + symbol->st_value);
      __atomic_store_n(&symbol->st_value, reinterpret_cast<uintptr_t>(one.replacement) - base_,
                       __ATOMIC_RELEASE);
    }
    protect(*segment, 0);
  }

 private:
  // The loader has made these entries absolute.
  template <class T>
  [[nodiscard]] T* table(int tag) const {
    for (const Segment& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base_ + segment.p_vaddr);
           entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return reinterpret_cast<T*>(entry->d_un.d_ptr);
      }
    }
    return nullptr;
  }

  const Segment* segment_at(const void* address) const {
    for (const Segment& segment : segments_) {
      const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - base_ - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && offset < segment.p_memsz) return &segment;
    }
    return nullptr;
  }

  // Gives a read-only segment its own rights, and these.
  bool protect(const Segment& segment, int more) const {  // NOLINT(modernize-use-nodiscard)
    if ((segment.p_flags & PF_W) != 0) return true;
    const uintptr_t start = base_ + segment.p_vaddr;
    const uintptr_t slack = start % getauxval(AT_PAGESZ);
    return mprotect(reinterpret_cast<void*>(start - slack), segment.p_memsz + slack,
                    PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0) | more) == 0;
  }

  // The table has four words, a Bloom filter, buckets, and a word for each symbol that is hashed.
  Symbol* find(const char* name) const {
    uint32_t hash = 5381;
    for (const char* at = name; *at != '\0'; ++at) hash = hash * 33 + static_cast<uint8_t>(*at);
    const auto* words = table<const uint32_t>(DT_GNU_HASH);
    const uint32_t bucket_count = words[0];
    const uint32_t first_hashed = words[1];
    const uint32_t* buckets = words + 4 + words[2] * (sizeof(uintptr_t) / sizeof(uint32_t));
    for (uint32_t index = buckets[hash % bucket_count]; index >= first_hashed; ++index) {
      Symbol& symbol = table<Symbol>(DT_SYMTAB)[index];
      if (std::strcmp(table<const char>(DT_STRTAB) + symbol.st_name, name) == 0) return &symbol;
      const bool ends_bucket = (buckets[bucket_count + index - first_hashed] & 1U) != 0;
      if (ends_bucket) break;
    }
    return nullptr;
  }

  uintptr_t base_;
  std::span<const Segment> segments_;
};

}  // namespace

void redirect_libc_symbols(std::span<const Redirection> redirections) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* wanted) {
        const char* slash = std::strrchr(info->dlpi_name, '/');
        if (slash == nullptr || std::strcmp(slash + 1, LIBC_SO) != 0) return 0;
        LoadedLibrary(*info).redirect(*static_cast<decltype(redirections)*>(wanted));
        return 1;
      },
      &redirections);
}

}  // namespace callcap::heap
