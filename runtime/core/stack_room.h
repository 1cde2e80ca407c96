// Frames with hooks are larger, so a program gets more stack than it asked for: what fitted without
// callcap should still fit.
#pragma once

#include <cstdint>

#include "common/recording/format/tree.h"

namespace callcap::runtime {

// Once for a program, from the runtime's constructor.
void make_stack_room();

// These are about the stack that the calling thread was born with. The first may also say yes to
// memory just below a small one.
bool is_on_own_stack(const format::Thread& thread, uintptr_t address);
bool is_base_of_own_stack(uintptr_t address);

}  // namespace callcap::runtime
