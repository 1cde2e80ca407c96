#pragma once

#include <sstream>

#include "common/recording/format/tree.h"
#include "common/support/bytes.h"

namespace callcap::recording {

// The symbol of a function's external call of this number, or "". `function` is its record.
inline std::string external_symbol(Bytes function, uint32_t number) {
  size_t offset = copy_of<format::Function>(function).strings_offset;
  for (int skipped = 0; skipped < 3; ++skipped) offset += text_in(function, offset).size() + 1;
  std::istringstream symbols(text_in(function, offset));
  std::string symbol;
  while (number > 0 && std::getline(symbols, symbol, ',')) --number;
  return number == 0 ? symbol : "";
}

}  // namespace callcap::recording
