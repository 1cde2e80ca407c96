// Finds the source line of an instruction, and the calls that were inlined there, in DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <unordered_map>

#include "tools/binaries/elf_file.h"

namespace callcap::binaries {

struct SourceFile {
  std::string path;
  std::string md5;  // Of its text. Empty if that is missing, or newer than the binary.
};

// A line of one function.
struct SourceFrame {
  const SourceFile* file = nullptr;
  uint32_t line = 0;
  std::string symbol{};  // These describe the function, if it was inlined.
  const SourceFile* first_file = nullptr;
  uint32_t first_line = 0;
  bool is_local = false;
};

class DebugLines {
 public:
  // `built` is when the code was last changed.
  DebugLines(const ElfFile& file, timespec built);
  DebugLines(const DebugLines&) = delete;
  DebugLines& operator=(const DebugLines&) = delete;
  ~DebugLines() { dwarf_end(dwarf_); }

  [[nodiscard]] bool empty() const { return units_.empty(); }

  // The outermost first. Empty if the address has no line.
  const std::vector<SourceFrame>& at(uint64_t address);

 private:
  // Units and functions are indexed when they are first needed.
  template <class T>
  using ByAddress = std::map<uint64_t, std::pair<uint64_t, std::shared_ptr<T>>>;
  struct InlinedCall {
    Dwarf_Die entry;
    uint64_t begin;
    uint64_t end;
  };
  struct Function {
    Dwarf_Die entry;
    std::optional<std::vector<InlinedCall>> calls{};  // Each after those that hold it.
  };
  struct Unit {
    Dwarf_Die lines;
    Dwarf_Die entries;  // Another, if the debug information is split.
    std::optional<ByAddress<Function>> functions{};
  };

  static void add_inlined_calls(Dwarf_Die parent, int depth, std::vector<InlinedCall>& calls);
  static const std::vector<InlinedCall>* inlined_calls_around(Unit& unit, uint64_t address);
  const SourceFile* file_named(const char* name, Dwarf_Die& unit);
  const SourceFile* file_in(Dwarf_Die& entry, unsigned attribute);

  Dwarf* dwarf_;
  timespec built_;
  ByAddress<Unit> units_;
  std::map<std::string, SourceFile> files_;
  std::unordered_map<uint64_t, std::vector<SourceFrame>> known_;
};

}  // namespace callcap::binaries
