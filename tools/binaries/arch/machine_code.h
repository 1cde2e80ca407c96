// What is found in machine code, on any processor.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace callcap::binaries {

using MachineCode = std::span<const uint8_t>;

// Offsets in its function's code.
struct EntryHook {
  uint32_t key;
  size_t begin;
  size_t end;
};

struct Gate {
  int64_t distance;  // To the hooked body.
  size_t size;
};

struct Call {
  std::optional<uint64_t> target;  // Either, or neither for a call through a pointer.
  std::optional<uint64_t> slot;    // In the GOT.
};

}  // namespace callcap::binaries
