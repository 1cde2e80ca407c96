#include "runtime/core/unwind_tables.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "common/base/atomics.h"
#include "runtime/base/guards.h"

namespace callcap::runtime {
namespace {

using Kind = FrameRules::Kind;

// Of pointers, as DW_EH_PE_*. Every toolchain uses these, unless its code spans over 2 GiB.
constexpr uint8_t kNearEncoding = 0x1b;
constexpr uint8_t kTableEncoding = 0x3b;

struct Module {
  const uint8_t* begin;
  const uint8_t* end;
  const uint8_t* table;  // Its .eh_frame_hdr.

  [[nodiscard]] bool holds(const uint8_t* address) const {
    return address >= begin && address < load(end);
  }
};

// The program, libc and the runtime, which are never unloaded. Asking the loader takes far longer,
// and 3 KiB of stack.
constinit Module lasting_modules[3] = {};

// `found` comes with the address as its `begin`.
void ask_loader_for_module([[maybe_unused]] void* found) {
#ifdef DLFO_EH_SEGMENT_TYPE  // From glibc 2.35 on.
  Module& module = *static_cast<Module*>(found);
  dl_find_object object;
  if (_dl_find_object(const_cast<uint8_t*>(module.begin), &object) != 0) return;
  module = {static_cast<const uint8_t*>(object.dlfo_map_start),
            static_cast<const uint8_t*>(object.dlfo_map_end),
            static_cast<const uint8_t*>(object.dlfo_eh_frame)};
  const uintptr_t landmarks[] = {getauxval(AT_ENTRY), reinterpret_cast<uintptr_t>(getauxval),
                                 reinterpret_cast<uintptr_t>(ask_loader_for_module)};
  for (size_t index = 0; index < 3; ++index) {
    if (!module.holds(reinterpret_cast<const uint8_t*>(landmarks[index]))) continue;
    lasting_modules[index].begin = module.begin;
    lasting_modules[index].table = module.table;
    store(lasting_modules[index].end, module.end);
  }
#endif
}

Module find_module(const uint8_t* address) {
  for (const Module& module : lasting_modules) {
    if (load(module.end) != nullptr && module.holds(address)) return module;
  }
  Module module{address, nullptr, nullptr};
  call_into_libc(ask_loader_for_module, &module);
  return module;
}

struct Reader {
  const uint8_t* at;

  template <class T>
  T read() {
    struct [[gnu::packed]] Unaligned {
      T value;
    };
    at += sizeof(T);
    return reinterpret_cast<const Unaligned*>(at)[-1].value;
  }
  uint8_t byte() { return *at++; }

  // LEB128.
  int32_t number(bool is_signed = false) {
    uint32_t value = 0;
    unsigned shift = 0;
    for (bool goes_on = true; goes_on; shift += 7) {
      goes_on = *at >= 128;
      value |= shift < 32 ? (*at & 127U) << shift : 0;
      ++at;
    }
    if (is_signed && shift < 32 && (at[-1] & 64U) != 0) value |= UINT32_MAX << shift;
    return static_cast<int32_t>(value);
  }
};

// What a module's functions share: a CIE, in DWARF's terms.
struct Common {
  const uint8_t* program;
  const uint8_t* end;
  int32_t code_unit;
  int32_t data_unit;
};

bool read_common(const uint8_t* start, Common& common) {
  Reader reader{start};
  common.end = start + 4 + reader.read<uint32_t>();
  reader.at += 5;
  const uint8_t* letters = reader.at;
  while (reader.byte() != 0) {
  }
  common.code_unit = reader.number();
  common.data_unit = reader.number(true);
  if (reader.number() != arch::kReturnAddress || *letters++ != 'z') return false;
  const int32_t size = reader.number();
  common.program = reader.at + size;
  // The letter S marks a signal's frame. B and G, of AArch64, come last and have no data.
  for (; *letters != 0 && *letters != 'B' && *letters != 'G'; ++letters) {
    if (*letters == 'S') return false;
  }
  return letters[-1] == 'R' && common.program[-1] == kNearEncoding;
}

// Runs the instructions that build the rules, as far as they apply to code before `stop`.
class RuleBuilder {
 public:
  RuleBuilder(const Common& common, const uint8_t* begin, const uint8_t* stop, FrameRules& rules)
      : common_(common), address_(begin), stop_(stop), rules_(rules) {}

  bool run(const uint8_t* program, const uint8_t* end) {
    for (Reader reader{program}; reader.at < end && address_ < stop_;) {
      if (!step(reader)) return false;
    }
    return true;
  }

 private:
  FrameRules::Rule& rule_for(int32_t number) {
    return static_cast<uint32_t>(number) <= arch::kProgramCounter ? rules_.saved[number] : unused_;
  }

  bool set_base(FrameRules::Rule& rule, int32_t base) {
    rule.base = static_cast<uint8_t>(base);
    return static_cast<uint32_t>(base) < arch::kProgramCounter || &rule == &unused_;
  }

  // Only "register plus offset", perhaps with a load: what a function that aligns its stack needs.
  bool read_expression(Reader& reader, FrameRules::Rule& rule, bool loads) {
    constexpr uint8_t kFirstRegister = 0x70;
    constexpr uint8_t kLoad = 0x06;
    const int32_t size = reader.number();
    const uint8_t* end = reader.at + size;
    if (&rule == &unused_) {
      reader.at = end;
      return true;
    }
    const int32_t base = reader.byte() - kFirstRegister;
    rule = {Kind::kAtRegister, 0, reader.number(true)};
    return (!loads || reader.byte() == kLoad) && reader.at == end && set_base(rule, base);
  }

  static void copy(const FrameRules& from, FrameRules& to) {
    to.frame = from.frame;
    for (unsigned index = 0; index <= arch::kProgramCounter; ++index)
      to.saved[index] = from.saved[index];
  }

  void save_at(int32_t number, Reader& reader, bool is_signed) {
    rule_for(number) = {Kind::kAtFrame, 0, reader.number(is_signed) * common_.data_unit};
  }

  bool advance(uint32_t units) {
    address_ += uintptr_t{units} * static_cast<uintptr_t>(common_.code_unit);
    return true;
  }

  // The numbers are those of DW_CFA_*. None has a first rule for what it restores.
  bool step(Reader& reader) {
    const uint8_t operation = reader.byte();
    const int32_t low_bits = operation % 64;
    switch (operation < 64 ? operation : operation - low_bits) {
      case 0x40:
        return advance(low_bits);
      case 0x02:
        return advance(reader.byte());
      case 0x03:
        return advance(reader.read<uint16_t>());
      case 0x04:
        return advance(reader.read<uint32_t>());
      case 0x80:
        save_at(low_bits, reader, false);
        return true;
      case 0x05:
      case 0x11:
        save_at(reader.number(), reader, operation == 0x11);
        return true;
      case 0xc0:
        rule_for(low_bits).kind = Kind::kUnchanged;
        return true;
      case 0x06:
      case 0x07:
      case 0x08:
        rule_for(reader.number()).kind = operation == 0x07 ? Kind::kUndefined : Kind::kUnchanged;
        return true;
      case 0x09: {
        FrameRules::Rule& rule = rule_for(reader.number()) = {Kind::kInRegister, 0, 0};
        return set_base(rule, reader.number());
      }
      case 0x10: {
        FrameRules::Rule& rule = rule_for(reader.number());
        return read_expression(reader, rule, false);
      }
      case 0x0a:
        copy(rules_, remembered_);
        return !exchange(has_remembered_, true);
      case 0x0b:
        copy(remembered_, rules_);
        return exchange(has_remembered_, false);
      case 0x0c:
      case 0x0d: {
        rules_.frame.kind = Kind::kInRegister;
        const bool is_known = set_base(rules_.frame, reader.number());
        if (operation == 0x0c) rules_.frame.offset = reader.number();
        return is_known;
      }
      case 0x0e:
        rules_.frame.offset = reader.number();
        return true;
      case 0x0f:
        return read_expression(reader, rules_.frame, true);
      case 0x2e:
        reader.number();
        return true;
      default:
        return operation == 0 || operation == 0x2d;  // That says whether the address is signed.
    }
  }

  const Common& common_;
  const uint8_t* address_;
  const uint8_t* stop_;
  FrameRules& rules_;
  FrameRules remembered_;
  bool has_remembered_ = false;
  FrameRules::Rule unused_{};
};

}  // namespace

Code find_code(const uint8_t* address) {
  const uint8_t* table = find_module(address).table;
  if (table == nullptr || table[1] != kNearEncoding || table[3] != kTableEncoding) return {};
  struct Entry {
    int32_t code;
    int32_t description;
  };
  const auto* entry = reinterpret_cast<const Entry*>(table + 12);
  uint32_t count = reinterpret_cast<const uint32_t*>(table)[2];
  if (count == 0) return {};
  for (; count > 1; count -= count / 2) {
    if (table + entry[count / 2].code <= address) entry += count / 2;
  }
  const uint8_t* begin = table + entry->code;
  const uint8_t* description = table + entry->description;
  Reader reader{description + 8};
  if (const uint8_t* place = reader.at; place + reader.read<int32_t>() != begin) return {};
  const uint8_t* end = begin + reader.read<uint32_t>();
  return address >= begin && address < end ? Code{begin, end, description} : Code{};
}

bool find_rules(const Code& code, const uint8_t* return_address, FrameRules& rules) {
  Reader reader{code.description};
  const uint8_t* end = code.description + 4 + reader.read<uint32_t>();
  Common common{};
  if (!read_common(code.description + 4 - reader.read<uint32_t>(), common)) return false;
  reader.at += 8;
  const int32_t skipped = reader.number();
  rules.frame = {};
  for (FrameRules::Rule& rule : rules.saved) rule = {};
  RuleBuilder builder(common, code.begin, return_address, rules);
  return builder.run(common.program, common.end) && builder.run(reader.at + skipped, end) &&
         rules.frame.kind != Kind::kUnchanged;
}

}  // namespace callcap::runtime
