// Reads the unwind tables of the program's modules.
//
// libgcc's unwinder will not do. It follows whatever it finds at the base of a fiber's stack, and
// aborts at a table that it does not understand.
#pragma once

#include "runtime/arch/arch.h"

namespace callcap::runtime {

// One function, as its module's table describes it.
struct Code {
  const uint8_t* begin = nullptr;  // Null if there is no description.
  const uint8_t* end = nullptr;
  const uint8_t* description = nullptr;
};

Code find_code(const uint8_t* address);

// Where a function keeps its caller's registers, at one of its calls.
struct FrameRules {
  enum class Kind : uint8_t { kUnchanged, kUndefined, kAtFrame, kInRegister, kAtRegister };
  struct Rule {
    Kind kind;
    uint8_t base;  // A register.
    int32_t offset;
  };

  Rule frame;  // The caller's stack pointer: a register plus the offset, or what is stored there.
  Rule saved[arch::kProgramCounter + 1];
};

// False for the frame of a signal, and for a description that needs more than these rules.
bool find_rules(const Code& code, const uint8_t* return_address, FrameRules& rules);

}  // namespace callcap::runtime
