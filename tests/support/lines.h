// For programs that are built with --callcap-lines.
#pragma once

#include "tests/support/sandbox.h"

namespace callcap::test {

template <class Base>
class WithLines : public Base {
 protected:
  // A column of the source view, for the lines that end in a comment such as "//@name".
  [[nodiscard]] Counts tagged(const std::string& options = "", const char* column = "count") const {
    Counts found;
    for (const Record& row : this->table("--view source " + options)) {
      const std::string source = row.contains("source") ? row.at("source") : "";
      if (const size_t tag = source.find("//@"); tag != std::string::npos)
        found[source.substr(tag + 3)] += std::stoll(row.at(column));
    }
    return found;
  }
};

}  // namespace callcap::test
