#pragma once

#include <cstdint>

namespace callcap::arch {

// How a function was called.
struct Call {
  const char* return_address;
  uintptr_t stack;  // The caller's stack pointer, as it will be after the return.
};

}  // namespace callcap::arch
