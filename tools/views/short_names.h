// Makes a name or a path fit its room by leaving out whole parts. No word is ever cut.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace callcap::views {

// Drops what stands in brackets, innermost first, and then outer scopes. The rest may still
// overrun.
std::string fit_name(std::string_view name, size_t room);

// "a > b > c", or "a > ... 3 more ... > e". The first and the last always stay.
std::string fit_chain(std::span<const std::string_view> names, size_t room,
                      std::string_view separator = " > ");

}  // namespace callcap::views
