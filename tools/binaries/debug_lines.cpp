#include "tools/binaries/debug_lines.h"

#include <dwarf.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MD5.h>

#include <filesystem>

namespace callcap::binaries {
namespace {

// Code that the linker has dropped is left at address 0.
void for_each_range(Dwarf_Die& entry, auto visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
    if (begin > 1 && begin < end) visit(begin, end);
  }
}

template <class T>
void add_ranges(Dwarf_Die& entry, T thing, auto& by_address) {
  const auto shared = std::make_shared<T>(std::move(thing));
  for_each_range(entry,
                 [&](uint64_t begin, uint64_t end) { by_address.try_emplace(begin, end, shared); });
}

auto* find_at(auto& by_address, uint64_t address) {
  const auto next = by_address.upper_bound(address);
  const auto* found = next != by_address.begin() ? &std::prev(next)->second : nullptr;
  return found != nullptr && address < found->first ? found->second.get() : nullptr;
}

uint32_t number_in(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &number);
  return static_cast<uint32_t>(number);
}

const char* string_in(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

std::string symbol_of(Dwarf_Die& entry) {
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* symbol = string_in(entry, name)) return symbol;
  }
  return "[unnamed]";
}

}  // namespace

// Clang writes no .debug_aranges, which libdw would need to find a unit by itself.
DebugLines::DebugLines(const ElfFile& file, timespec built)
    : dwarf_(file.elf() != nullptr ? dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr) : nullptr),
      built_(built) {
  Unit unit{};
  uint8_t type = 0;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf_, next, &next, nullptr, &type, &unit.lines, &unit.entries) == 0;) {
    if (type != DW_UT_skeleton || unit.entries.cu == nullptr) unit.entries = unit.lines;
    add_ranges(unit.lines, unit, units_);
  }
}

void DebugLines::add_inlined_calls(Dwarf_Die parent, int depth, std::vector<InlinedCall>& calls) {
  constexpr int kDeepest = 1000;
  Dwarf_Die child;
  for (int status = depth < kDeepest ? dwarf_child(&parent, &child) : 1; status == 0;
       status = dwarf_siblingof(&child, &child)) {
    const bool is_call = dwarf_tag(&child) == DW_TAG_inlined_subroutine;
    if (is_call)
      for_each_range(child,
                     [&](uint64_t begin, uint64_t end) { calls.push_back({child, begin, end}); });
    if (is_call || dwarf_tag(&child) == DW_TAG_lexical_block)
      add_inlined_calls(child, depth + 1, calls);
  }
}

const std::vector<DebugLines::InlinedCall>* DebugLines::inlined_calls_around(Unit& unit,
                                                                             uint64_t address) {
  if (!unit.functions) {
    const auto add = [](Dwarf_Die* entry, void* functions) -> int {
      add_ranges(*entry, Function{*entry}, *static_cast<ByAddress<Function>*>(functions));
      return DWARF_CB_OK;
    };
    dwarf_getfuncs(&unit.entries, add, &unit.functions.emplace(), 0);
  }
  Function* function = find_at(*unit.functions, address);
  if (function == nullptr) return nullptr;
  if (!function->calls) add_inlined_calls(function->entry, 0, function->calls.emplace());
  return &*function->calls;
}

const SourceFile* DebugLines::file_named(const char* name, Dwarf_Die& unit) {
  const char* directory = string_in(unit, DW_AT_comp_dir);
  const std::string path =
      name != nullptr
          ? (std::filesystem::path(directory != nullptr ? directory : "") / name).lexically_normal()
          : "";
  const auto [entry, is_new] = files_.try_emplace(path, SourceFile{path, ""});
  struct stat status{};
  if (is_new && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) <=
          std::pair(built_.tv_sec, built_.tv_nsec)) {
    if (const auto sum = llvm::sys::fs::md5_contents(path)) entry->second.md5 = sum->digest().str();
  }
  return &entry->second;
}

// dwarf_decl_file takes file 0 for none, as it was before DWARF 5.
const SourceFile* DebugLines::file_in(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die unit = entry;
  Dwarf_Files* files = nullptr;
  if (dwarf_attr_integrate(&entry, attribute, &found) != nullptr)
    dwarf_getsrcfiles(
        dwarf_cu_die(found.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr), &files,
        nullptr);
  return file_named(dwarf_filesrc(files, number_in(entry, attribute), nullptr, nullptr), unit);
}

const std::vector<SourceFrame>& DebugLines::at(uint64_t address) {
  const auto [entry, is_new] = known_.try_emplace(address);
  std::vector<SourceFrame>& frames = entry->second;
  Unit* unit = is_new ? find_at(units_, address) : nullptr;
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(&unit->lines, address) : nullptr;
  if (line == nullptr) return frames;
  frames.emplace_back();
  if (const std::vector<InlinedCall>* calls = inlined_calls_around(*unit, address)) {
    for (const InlinedCall& call : *calls) {
      if (address < call.begin || address >= call.end) continue;
      Dwarf_Die inlined = call.entry;
      frames.back().file = file_in(inlined, DW_AT_call_file);
      frames.back().line = number_in(inlined, DW_AT_call_line);
      frames.push_back({.symbol = symbol_of(inlined),
                        .first_file = file_in(inlined, DW_AT_decl_file),
                        .first_line = number_in(inlined, DW_AT_decl_line),
                        .is_local = dwarf_hasattr_integrate(&inlined, DW_AT_external) == 0});
    }
  }
  int number = 0;
  dwarf_lineno(line, &number);
  frames.back().file = file_named(dwarf_linesrc(line, nullptr, nullptr), unit->lines);
  frames.back().line = static_cast<uint32_t>(number);
  return frames;
}

}  // namespace callcap::binaries
