#include "tools/binaries/binary.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

namespace callcap::binaries {
namespace {

// Where a register is saved, if that is at an offset from the caller's stack pointer.
std::optional<int64_t> offset_of_saved(Dwarf_Frame* frame, unsigned number) {
  Dwarf_Op room[3];
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, static_cast<int>(number), room, &steps, &count) != 0 ||
      count != 2 || steps[0].atom != DW_OP_call_frame_cfa || steps[1].atom != DW_OP_plus_uconst)
    return std::nullopt;
  return static_cast<int64_t>(steps[1].number);
}

std::optional<FrameRule> rule_of(Dwarf_Frame* frame, bool is_64_bit) {
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  const std::optional<int64_t> return_address =
      offset_of_saved(frame, dwarf_frame_info(frame, nullptr, nullptr, nullptr));
  if (dwarf_frame_cfa(frame, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_bregx)
    return std::nullopt;
  const bool is_by_frame_pointer = steps->number == arch::frame_register(is_64_bit);
  if (!is_by_frame_pointer && steps->number != arch::stack_register(is_64_bit)) return std::nullopt;
  return FrameRule{is_by_frame_pointer, static_cast<int64_t>(steps->number2), return_address,
                   offset_of_saved(frame, arch::frame_register(is_64_bit))};
}

}  // namespace

bool Routine::is_in_hook(uint64_t address) const {
  return std::ranges::any_of(hooks, [&](const EntryHook& hook) {
    return address - begin >= hook.begin && address - begin < hook.end;
  });
}

Binary::Binary(std::unique_ptr<ElfFile> file, std::string root, std::string path)
    : file_(std::move(file)),
      root_(std::move(root)),
      path_(std::move(path)),
      library_(library_name(path_)) {
  // A plugin may have any name. Unlike a program, it has no entry point.
  GElf_Ehdr header;
  if (library_.empty() && gelf_getehdr(file_->elf(), &header) != nullptr && header.e_entry == 0)
    library_ = path_.substr(path_.rfind('/') + 1);
}

const ElfFile& Binary::debug_file() {
  if (!debug_file_) debug_file_ = file_->find_debug_file(root_, path_);
  return *debug_file_ ? **debug_file_ : *file_;
}

// They tell where the functions of a stripped file begin.
void Binary::add_starts_of_unwind_tables() {
  struct Header {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t tables;
    uint32_t count;
  };
  struct Entry {
    int32_t code, table;
  };
  for (const GElf_Phdr& segment : file_->segments()) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    const std::vector<uint8_t> index = file_->read(segment.p_vaddr, segment.p_filesz);
    const Bytes bytes(reinterpret_cast<const char*>(index.data()), index.size());
    if (copy_of<Header>(bytes).table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) continue;
    for (size_t at = sizeof(Header); at + sizeof(Entry) <= bytes.size(); at += sizeof(Entry))
      starts_.push_back({segment.p_vaddr + int64_t{copy_of<Entry>(bytes.subspan(at)).code}});
  }
}

const std::vector<Binary::Start>& Binary::starts() {
  if (!starts_.empty()) return starts_;
  starts_.emplace_back();
  std::vector<std::pair<uint64_t, uint64_t>> code;
  file_->for_each_section([&](Elf_Scn*, const GElf_Shdr& header, std::string_view name) {
    if ((header.sh_flags & SHF_EXECINSTR) == 0) return;
    const bool is_stub = name.starts_with(".plt") || name == ".iplt";
    starts_.push_back({header.sh_addr, is_stub ? header.sh_size : 0, "", is_stub});
    code.emplace_back(header.sh_addr, header.sh_size);
  });
  // Assembly often gives its symbols no type. Those with a $ only tell code from data.
  const auto add = [&](const GElf_Sym& symbol, std::string_view name) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if ((type == STT_FUNC || type == STT_NOTYPE) && !name.empty() && name[0] != '$' &&
        std::ranges::any_of(code,
                            [&](auto one) { return symbol.st_value - one.first < one.second; }))
      starts_.push_back({symbol.st_value, symbol.st_size, name});
  };
  file_->for_each_symbol(SHT_DYNSYM, add);
  debug_file().for_each_symbol(SHT_SYMTAB, add);
  add_starts_of_unwind_tables();
  // Of several names for one function, the plainest. What lies within a function starts none.
  std::ranges::sort(starts_, {}, [](const Start& one) {
    return std::tuple(one.address, !one.is_stub, one.symbol.empty(), one.size == 0,
                      one.symbol.find_first_not_of('_'), one.symbol.size(), one.symbol);
  });
  uint64_t end = 0;
  std::erase_if(starts_, [&](const Start& one) {
    if (one.address < end) return true;
    end = one.address + std::max<uint64_t>(one.size, 1);
    return false;
  });
  return starts_;
}

const Routine& Binary::routine_at(uint64_t address) {
  constexpr uint64_t kLargest = 4 << 20;
  const auto next = std::ranges::upper_bound(starts(), address, {}, &Start::address);
  const Start& start = *(next - 1);
  const auto [entry, is_new] = routines_.try_emplace(start.address);
  Routine& routine = entry->second;
  if (!is_new) return routine;
  routine.begin = start.address;
  if (start.is_stub) return routine;
  routine.name = start.symbol.empty() ? fmt::format("{:#x}", start.address) : start.symbol;
  const uint64_t room = next != starts_.end() ? next->address - start.address : kLargest;
  const std::vector<uint8_t> code =
      file_->read(start.address, std::min(start.size != 0 ? start.size : room, kLargest));
  routine.hooks = arch::find_entry_hooks(code, file_->is_64_bit());
  // A plain body is the same function as its hooked one, and its gate is part of the way there.
  if (const auto gate = arch::find_gate(code, file_->is_64_bit())) {
    const Routine& hooked = routine_at(start.address + gate->distance);
    if (!hooked.hooks.empty()) routine.hooks = {{hooked.hooks.front().key, 0, gate->size}};
  }
  return routine;
}

const std::vector<SourceFrame>& Binary::lines_at(uint64_t address) {
  if (!lines_) lines_.emplace(debug_file(), file_->status().st_mtim);
  return lines_->at(address);
}

const std::optional<FrameRule>& Binary::rule_at(uint64_t address) {
  const auto [entry, is_new] = rules_.try_emplace(address);
  if (is_new && rules_.size() == 1) unwind_tables_ = dwarf_getcfi_elf(file_->elf());
  Dwarf_Frame* frame = nullptr;
  if (is_new && dwarf_cfi_addrframe(unwind_tables_, address, &frame) == 0) {
    entry->second = rule_of(frame, file_->is_64_bit());
    std::free(frame);
  }
  return entry->second;
}

std::string_view Binary::symbol_in_slot(uint64_t slot) {
  const auto add_slots = [&](Elf_Scn* section, const GElf_Shdr& header, std::string_view name) {
    if (name == ".got.plt" || (name == ".got" && got_ == 0)) got_ = header.sh_addr;
    Elf_Scn* symbols = elf_getscn(file_->elf(), header.sh_link);
    GElf_Shdr of_symbols;
    if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
        (header.sh_flags & SHF_ALLOC) == 0 || gelf_getshdr(symbols, &of_symbols) == nullptr)
      return;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Rela with_addend{};
    GElf_Rel entry{};
    for (int index = 0;
         header.sh_type == SHT_REL ? gelf_getrel(table, index, &entry) != nullptr
                                   : gelf_getrela(table, index, &with_addend) != nullptr;
         ++index) {
      if (header.sh_type == SHT_RELA) entry = {with_addend.r_offset, with_addend.r_info};
      GElf_Sym symbol;
      const auto number = static_cast<int>(GELF_R_SYM(entry.r_info));
      if (number == 0 || gelf_getsym(elf_getdata(symbols, nullptr), number, &symbol) == nullptr)
        continue;
      if (const char* text = elf_strptr(file_->elf(), of_symbols.sh_link, symbol.st_name))
        slots_->emplace(entry.r_offset, text);
    }
  };
  if (!slots_) slots_.emplace(), file_->for_each_section(add_slots);
  const auto found = slots_->find(slot);
  return found != slots_->end() ? found->second : "";
}

// Of a function that begins there, or that a stub there leads to.
std::string_view Binary::symbol_at(uint64_t address) {
  const Start& start = *(std::ranges::upper_bound(starts(), address, {}, &Start::address) - 1);
  if (!start.is_stub) return start.address == address ? start.symbol : "";
  symbol_in_slot(0);  // That finds the GOT.
  return symbol_in_slot(
      arch::slot_of_stub(file_->read(address, arch::kSizeOfStub), address, got_, file_->is_64_bit())
          .value_or(0));
}

const std::optional<std::string>& Binary::callee_before(uint64_t address) {
  const auto [entry, is_new] = callees_.try_emplace(address);
  if (!is_new) return entry->second;
  const std::vector<uint8_t> bytes = file_->read(address - arch::kLongestCall, arch::kLongestCall);
  if (bytes.size() != arch::kLongestCall) return entry->second;
  if (const auto call = arch::call_before(bytes, address, file_->is_64_bit())) {
    entry->second = call->target ? symbol_at(*call->target)
                    : call->slot ? symbol_in_slot(*call->slot)
                                 : "";
  }
  return entry->second;
}

std::optional<uint64_t> Binary::address_of_export(std::string_view symbol) {
  if (!exports_) {
    exports_.emplace();
    file_->for_each_symbol(SHT_DYNSYM, [&](const GElf_Sym& one, std::string_view name) {
      exports_->emplace(name, one.st_value);
    });
  }
  const auto found = exports_->find(symbol);
  return found != exports_->end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace callcap::binaries
