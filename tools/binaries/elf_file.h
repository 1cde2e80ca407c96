// A program, a library or a file of debug information. It stays readable when its name is given to
// another file, as a linker does.
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/sys.h"

namespace callcap::binaries {

class ElfFile {
 public:
  // Nothing is read yet.
  explicit ElfFile(const std::string& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] bool is_open() const { return S_ISREG(status_.st_mode); }
  [[nodiscard]] const struct stat& status() const { return status_; }
  // Since it was opened, as `cp` does it.
  [[nodiscard]] bool is_overwritten() const;

  // Null if it is no ELF file.
  [[nodiscard]] Elf* elf() const;
  [[nodiscard]] bool is_64_bit() const { return gelf_getclass(elf()) == ELFCLASS64; }

  // An address is that which the file itself gives to its code, wherever it is loaded.
  [[nodiscard]] std::optional<uint64_t> address_at(uint64_t offset) const;
  [[nodiscard]] std::vector<uint8_t> read(uint64_t address, size_t size) const;
  [[nodiscard]] const std::vector<GElf_Phdr>& segments() const;

  using SectionVisitor = std::function<void(Elf_Scn*, const GElf_Shdr&, std::string_view name)>;
  void for_each_section(const SectionVisitor& visit) const;

  // Those that the tables of this type define. A name lives as long as the file.
  void for_each_symbol(uint32_t type,
                       const std::function<void(const GElf_Sym&, std::string_view)>& visit) const;

  // Looks under `root` by the build id, and by the name in .gnu_debuglink beside `path`.
  [[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const std::string& root,
                                                         const std::string& path) const;

 private:
  [[nodiscard]] std::string build_id() const;
  [[nodiscard]] uint32_t checksum() const;

  sys::File file_;
  struct stat status_{};
  mutable std::optional<Elf*> elf_;
  mutable std::optional<std::vector<GElf_Phdr>> segments_;
};

// "libc" for /lib/libc.so.6. Empty for a file that is not named like a library.
std::string library_name(std::string_view path);

inline bool is_runtime(std::string_view library) { return library.starts_with("libcallcap"); }

// The others only stand in for a library's functions, or pass calls on to them.
inline bool may_define_imports(std::string_view library) {
  return !library.empty() && !is_runtime(library) && !library.starts_with("ld-") &&
         library != "vdso";
}

}  // namespace callcap::binaries
