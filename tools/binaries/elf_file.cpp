#include "tools/binaries/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <utility>

namespace callcap::binaries {

ElfFile::ElfFile(const std::string& path) : file_(path.c_str(), O_RDONLY | O_NONBLOCK) {
  fstat(file_.fd(), &status_);
}

ElfFile::~ElfFile() { elf_end(elf_.value_or(nullptr)); }

bool ElfFile::is_overwritten() const {
  struct stat now{};
  fstat(file_.fd(), &now);
  return now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec;
}

// Touching a mapped file that has just been cut short is fatal, so only huge ones are mapped.
Elf* ElfFile::elf() const {
  constexpr off_t kLargestCopied = 128 << 20;
  if (elf_) return *elf_;
  elf_version(EV_CURRENT);
  elf_ = elf_begin(is_open() ? file_.fd() : -1,
                   status_.st_size > kLargestCopied ? ELF_C_READ_MMAP : ELF_C_READ, nullptr);
  if (elf_kind(*elf_) != ELF_K_ELF) elf_end(std::exchange(*elf_, nullptr));
  return *elf_;
}

const std::vector<GElf_Phdr>& ElfFile::segments() const {
  if (segments_) return *segments_;
  segments_.emplace();
  for (GElf_Phdr one; gelf_getphdr(elf(), static_cast<int>(segments_->size()), &one) != nullptr;)
    segments_->push_back(one);
  return *segments_;
}

std::optional<uint64_t> ElfFile::address_at(uint64_t offset) const {
  for (const GElf_Phdr& one : segments()) {
    if (one.p_type == PT_LOAD && offset - one.p_offset < one.p_filesz)
      return one.p_vaddr + (offset - one.p_offset);
  }
  return std::nullopt;
}

std::vector<uint8_t> ElfFile::read(uint64_t address, size_t size) const {
  std::vector<uint8_t> bytes;
  for (const GElf_Phdr& one : segments()) {
    const uint64_t within = address - one.p_vaddr;
    if (one.p_type != PT_LOAD || within >= one.p_filesz) continue;
    bytes.resize(std::min<uint64_t>({size, one.p_filesz - within, uint64_t(status_.st_size)}));
    const ssize_t count =
        pread(file_.fd(), bytes.data(), bytes.size(), static_cast<off_t>(one.p_offset + within));
    bytes.resize(std::max<ssize_t>(count, 0));
  }
  return bytes;
}

void ElfFile::for_each_section(const SectionVisitor& visit) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf(), &names) != 0) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(elf(), names, header.sh_name);
    visit(section, header, name != nullptr ? name : "");
  }
}

void ElfFile::for_each_symbol(
    uint32_t type, const std::function<void(const GElf_Sym&, std::string_view)>& visit) const {
  for_each_section([&](Elf_Scn* section, const GElf_Shdr& header, std::string_view /*name*/) {
    Elf_Data* table = header.sh_type == type ? elf_getdata(section, nullptr) : nullptr;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      const char* text = elf_strptr(elf(), header.sh_link, symbol.st_name);
      if (symbol.st_shndx == SHN_UNDEF || text == nullptr) continue;
      const std::string_view name = text;
      visit(symbol, name.substr(0, name.find('@')));
    }
  });
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = elf() != nullptr ? dwelf_elf_gnu_build_id(elf(), &bytes) : 0;
  return llvm::toHex(llvm::StringRef(static_cast<const char*>(bytes), std::max<ssize_t>(size, 0)),
                     /*LowerCase=*/true);
}

uint32_t ElfFile::checksum() const {
  size_t size = 0;
  const char* bytes = elf_rawfile(elf(), &size);
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes), size);
}

std::unique_ptr<ElfFile> ElfFile::find_debug_file(const std::string& root,
                                                  const std::string& path) const {
  constexpr const char* kSystem = "/usr/lib/debug";
  const std::string id = build_id();
  std::vector<std::string> places;
  if (id.size() > 2)
    places.push_back(
        fmt::format("{}/.build-id/{}/{}.debug", kSystem, id.substr(0, 2), id.substr(2)));
  GElf_Word wanted_checksum = 0;
  if (const char* name =
          elf() != nullptr ? dwelf_elf_gnu_debuglink(elf(), &wanted_checksum) : nullptr) {
    const std::string directory = std::filesystem::path(path).parent_path();
    for (const std::string& one : {directory, directory + "/.debug", kSystem + directory})
      places.push_back(one + '/' + name);
  }
  for (const std::string& place : places) {
    for (const std::string& whole : {root + place, place}) {
      auto file = std::make_unique<ElfFile>(whole);
      if (file->elf() != nullptr &&
          (id.empty() ? file->checksum() == wanted_checksum : file->build_id() == id))
        return file;
    }
  }
  return nullptr;
}

std::string library_name(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const size_t end =
      std::min(name.find(".so."), name.ends_with(".so") ? name.size() - 3 : SIZE_MAX);
  return std::string(end != SIZE_MAX ? name.substr(0, end) : "");
}

}  // namespace callcap::binaries
