// Makes a name or a path fit its room by leaving out whole parts. No word is ever cut.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace callcap::views {

// Drops what stands in brackets, innermost first, and then outer scopes. A short member keeps its
// class. The rest may still overrun.
std::string fit_name(std::string_view name, size_t room);

// Functions that call each other, or just one.
struct Chain {
  std::vector<std::string> names;
  std::string separator = " > ";
  size_t room = 0;
  bool must_differ = true;  // Not if another cell tells its row from the others.
};

// Each becomes "a > b > c", or "a > ... 3 more ... > e". The first and the last always stay, and so
// does whatever tells a chain from the others.
std::vector<std::string> fit_chains(std::span<const Chain> chains);

// Drops directories from the start of "src/net/socket.c:40".
std::string fit_place(std::string_view place, size_t room);

}  // namespace callcap::views
