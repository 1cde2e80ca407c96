#pragma once

#include <string>

namespace callcap {

// The parts of a symbol. A C function has a name and nothing else.
struct Demangled {
  std::string name;          // Qualified, with template arguments.
  std::string parameters;    // With their brackets.
  std::string qualifiers;    // " const &"
  std::string suffix;        // ".resume", for a part that the compiler split off.
  std::string variant;       // Which of a constructor's or destructor's bodies, or Rust's trait.
  bool is_function = false;  // Not for one of C.
  bool is_member = false;    // If the symbol alone tells.
};

// A name that would be over 16 KiB long has "<...>" for its longest template arguments.
Demangled demangle(const std::string& symbol, const std::string& source_file = "");

}  // namespace callcap
