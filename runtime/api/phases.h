#pragma once

#include <cstdint>

namespace callcap::runtime {

// Writes a copy of the process's file as it is now, from which the tools can tell what happened
// between two marks. Returns its number, or 0 past the limit.
uint32_t save_phase();

}  // namespace callcap::runtime
