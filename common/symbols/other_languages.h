// Reads the symbols of Fortran and Rust into the form that C++ names have.
#pragma once

#include <string_view>

#include "common/symbols/demangle.h"

namespace callcap {

// Both return false, and change nothing, for a symbol of another language.
// An external procedure looks like a C function, so it takes its source file to tell.
bool demangle_fortran(std::string_view symbol, std::string_view file, Demangled& parts);
bool demangle_rust(const std::string& symbol, Demangled& parts);

}  // namespace callcap
