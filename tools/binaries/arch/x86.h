// What reading a program's machine code and its stack needs to know of x86-64 and i386.
#pragma once

#include <elf.h>

#include <optional>
#include <span>
#include <vector>

#include "common/abi/arch/x86_hooks.h"
#include "common/support/bytes.h"
#include "tools/binaries/arch/machine_code.h"

namespace callcap::binaries::x86 {

// Which registers a kernel sample is to hold, and the order in which it has them.
inline constexpr uint64_t kSampledRegisters = 0x1c0;
struct Registers {
  uint64_t frame = 0;
  uint64_t stack = 0;
  uint64_t pc = 0;

  // That of a function which has not saved it, if the processor has a register for it.
  [[nodiscard]] static std::optional<uint64_t> return_address() { return std::nullopt; }
  // In a return address.
  [[nodiscard]] static uint64_t code_address_in(uint64_t word) { return word; }
};

// Their numbers in DWARF.
constexpr unsigned frame_register(bool is_64_bit) { return is_64_bit ? 6 : 5; }
constexpr unsigned stack_register(bool is_64_bit) { return is_64_bit ? 7 : 4; }

// For the few instructions that an entry hook has.
inline size_t length_in_hook(const uint8_t* opcode) {
  if (opcode[0] == 0x75 || opcode[0] == 0x0f) return opcode[0] == 0x75 ? 2 : 6;  // jne
  constexpr size_t kDisplacements[] = {0, 1, 4, 0};
  const size_t constant = opcode[0] == 0x69 ? 4 : opcode[0] == 0x83 ? 1 : 0;
  return 2 + (opcode[1] % 8 == 4 ? 1 : 0) + kDisplacements[opcode[1] >> 6U] + constant;
}

// A sample shows the instruction after the one that took the time. So each begins at its second.
inline std::vector<EntryHook> find_entry_hooks(MachineCode code, bool is_64_bit) {
  constexpr uint8_t kStore = 0x89;
  constexpr int kMostInstructions = 10;
  const size_t before_multiplication = is_64_bit ? 6 : 10;
  const uint8_t* const end = code.data() + code.size();
  std::vector<EntryHook> hooks;
  for (const uint8_t* at = code.data();;) {
    const uint32_t key = abi::x86::next_hook(at, end, is_64_bit);
    if (key == 0) return hooks;
    const auto multiplication = static_cast<size_t>(at - 1 - code.data());
    const uint8_t* next = at - 1;
    for (int left = kMostInstructions; left > 0 && end - next > 2; --left) {
      if (is_64_bit && *next >> 4U == 4) ++next;  // REX
      if (*next == kStore) left = 0;
      next += std::min<size_t>(length_in_hook(next), end - next);
    }
    hooks.push_back({key, multiplication - std::min(multiplication, before_multiplication),
                     static_cast<size_t>(next - code.data())});
  }
}

// None unless the code is a plain body.
inline std::optional<Gate> find_gate(MachineCode code, bool is_64_bit) {
  using abi::x86::kBranchTarget64, abi::x86::kGate32, abi::x86::kGate64;
  const int32_t distance =
      abi::x86::distance_to_hooked_body(code.data(), code.data() + code.size(), is_64_bit);
  if (distance == 0) return std::nullopt;
  return Gate{distance, (is_64_bit ? kGate64 : kGate32).size() +
                            (code[0] == kBranchTarget64[0] ? sizeof kBranchTarget64 : 0)};
}

inline int32_t displacement_at(MachineCode code, size_t offset) {
  return copy_of<int32_t>({reinterpret_cast<const char*>(code.data()) + offset, sizeof(int32_t)});
}

// The instruction before a return address, as far as this many bytes tell.
inline constexpr size_t kLongestCall = 7;
inline std::optional<Call> call_before(MachineCode bytes, uint64_t return_address, bool is_64_bit) {
  const auto displacement = static_cast<uint64_t>(int64_t{displacement_at(bytes, 3)});
  if (bytes[2] == 0xe8) return Call{.target = return_address + displacement, .slot = {}};
  if (bytes[1] == 0xff && bytes[2] == 0x15)
    return Call{.target = {}, .slot = (is_64_bit ? return_address : 0) + displacement};
  for (const size_t length : {2, 3, 4, 6, 7}) {
    const size_t opcode = kLongestCall - length;
    if (bytes[opcode] == 0xff && (bytes[opcode + 1] >> 3U) % 8 == 2) return Call();
  }
  return std::nullopt;
}

// The slot in the GOT that an entry of the PLT jumps through.
inline constexpr size_t kSizeOfStub = 16;
inline std::optional<uint64_t> slot_of_stub(MachineCode stub, uint64_t address, uint64_t got,
                                            bool is_64_bit) {
  for (size_t at = 0; at + 6 <= stub.size(); ++at) {
    if (stub[at] != 0xff || (stub[at + 1] != 0x25 && stub[at + 1] != 0xa3)) continue;
    const uint64_t base = stub[at + 1] == 0xa3 ? got : is_64_bit ? address + at + 6 : 0;
    return base + static_cast<uint64_t>(int64_t{displacement_at(stub, at + 2)});
  }
  return std::nullopt;
}

}  // namespace callcap::binaries::x86
