// The work of a call of a common function without hooks. bench/programs/prices.cpp measures them.
#pragma once

#include <cstdint>
#include <string>

namespace callcap {

// 0 if it is unknown.
uint32_t price_of(const std::string& symbol);

}  // namespace callcap
