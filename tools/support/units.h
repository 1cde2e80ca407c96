// Numbers as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace callcap {

// Three digits and a unit: "1.30 s", "412 us".
std::string format_time(double ns);

// "9,412,007"
std::string format_count(uint64_t count);

// "1 thread", "4 threads"
std::string counted(uint64_t count, std::string_view noun);

// "69.7"
std::string format_percent(double part, double whole);

}  // namespace callcap
