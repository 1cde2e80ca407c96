// Says in the program's terms where a sample fell. For one in code without hooks, it follows the
// stack to the nearest function that has them.
#pragma once

#include "tools/binaries/address_spaces.h"

namespace callcap::binaries {

// A thread as the kernel has found it, without what it was doing in the kernel.
struct UserState {
  arch::Registers registers;
  bool is_64_bit = true;
  std::string stack{};  // From its stack pointer up, and cut off somewhere.
};

struct LibraryFunction {
  std::string symbol;
  std::string library;  // Empty if it lies in the program.
};

struct Place {
  enum class Kind : uint8_t { kProgram, kEntryHook, kRuntime };

  Kind kind = Kind::kProgram;
  // That function's. Null if the stack did not lead to one.
  const Routine* function = nullptr;
  const std::vector<SourceFrame>* lines = nullptr;
  LibraryFunction call{};            // What it has called, or else the outermost that was found.
  LibraryFunction inner{};           // Where the sample lies, if that is not the function called.
  std::shared_ptr<Binary> binary{};  // Keeps the two pointers valid.
};

// None if nothing is known of the code there.
std::optional<Place> find_place(const AddressSpace& space, const UserState& state);

}  // namespace callcap::binaries
