#pragma once

#include <string>

namespace callcap {

// The parts of a symbol. A C function has a name and nothing else.
struct Demangled {
  std::string name;        // Qualified, with template arguments.
  std::string parameters;  // With their brackets.
  std::string qualifiers;  // " const &"
  std::string suffix;      // ".resume", for a part that the compiler split off.
  std::string variant;     // Which of a constructor's or destructor's bodies: "deleting".
  bool is_cxx_function = false;
};

// A name that would be over 16 KiB long has "<...>" for its longest template arguments.
Demangled demangle(const std::string& symbol);

}  // namespace callcap
