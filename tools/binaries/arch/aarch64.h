// What reading a program's machine code and its stack needs to know of AArch64. x86.h explains
// each name.
#pragma once

#include <bit>
#include <vector>

#include "common/abi/arch/aarch64_hooks.h"
#include "tools/binaries/arch/machine_code.h"

namespace callcap::binaries::aarch64 {

using namespace abi::aarch64;

inline constexpr uint64_t kSampledRegisters = uint64_t{0xf} << 29U;
struct Registers {
  uint64_t frame = 0;
  uint64_t link = 0;
  uint64_t stack = 0;
  uint64_t pc = 0;

  [[nodiscard]] std::optional<uint64_t> return_address() const { return link; }
  // A signature takes the bits that addresses lack, and the stack's has the highest of the others.
  [[nodiscard]] uint64_t code_address_in(uint64_t word) const {
    return word & (UINT64_MAX >> std::countl_zero(stack | 1U));
  }
};

constexpr unsigned frame_register(bool /*is_64_bit*/) { return 29; }
constexpr unsigned stack_register(bool /*is_64_bit*/) { return 31; }

// The branch to the thunk and the store of the cell follow what next_hook finds.
inline std::vector<EntryHook> find_entry_hooks(MachineCode code, bool /*is_64_bit*/) {
  std::vector<EntryHook> hooks;
  for (const uint8_t* at = code.data();;) {
    const uint32_t key = next_hook(at, code.data() + code.size());
    if (key == 0) return hooks;
    const ptrdiff_t after_key = at - code.data();
    hooks.push_back(
        {key,
         static_cast<size_t>(
             std::max<ptrdiff_t>(after_key - kInstructionsBeforeKey * kInstructionSize, 0)),
         static_cast<size_t>(after_key + (kInstructionsFromKey + 2) * kInstructionSize)});
  }
}

inline std::optional<Gate> find_gate(MachineCode code, bool /*is_64_bit*/) {
  const int32_t distance = distance_to_hooked_body(code.data(), code.data() + code.size());
  return distance != 0 ? std::optional(Gate{distance, kGateSize}) : std::nullopt;
}

// What `adrp` and `ldr` at the start of the code load from, if they do.
inline std::optional<uint64_t> slot_loaded_by(const uint8_t* code, uint64_t address) {
  const uint32_t page = instruction_at(code);
  const uint32_t load = instruction_at(code, 1);
  if ((page & 0x9f000000) != 0x90000000 || load >> 22U != 0x3e5 || page % 32 != load / 32 % 32)
    return std::nullopt;
  const int64_t pages = static_cast<int32_t>(page >> 5U << 13U) / 2048 + int64_t{page >> 29U & 3U};
  return address / 4096 * 4096 + pages * 4096 + uint64_t{load >> 10U & 0xfffU} * 8;
}

inline constexpr size_t kLongestCall = 3 * kInstructionSize;
inline std::optional<Call> call_before(MachineCode bytes, uint64_t return_address,
                                       bool /*is_64_bit*/) {
  const uint32_t call = instruction_at(bytes.data(), 2);
  if (is_direct_call(call))
    return Call{.target = return_address - kInstructionSize + distance_of_call(call), .slot = {}};
  if (!is_call_by_register(call)) return std::nullopt;
  if (instruction_at(bytes.data(), 1) % 32 != call / 32 % 32) return Call();
  return Call{.target = {}, .slot = slot_loaded_by(bytes.data(), return_address - kLongestCall)};
}

// It may start with `bti c`.
inline constexpr size_t kSizeOfStub = 3 * kInstructionSize;
inline std::optional<uint64_t> slot_of_stub(MachineCode stub, uint64_t address, uint64_t /*got*/,
                                            bool /*is_64_bit*/) {
  if (stub.size() < kSizeOfStub) return std::nullopt;
  const size_t start = instruction_at(stub.data()) == kGate[0] ? kInstructionSize : 0;
  return slot_loaded_by(stub.data() + start, address + start);
}

}  // namespace callcap::binaries::aarch64
