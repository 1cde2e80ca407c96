// A symbol refers back to the types that it has named, so its name can double with every few
// characters. This finds such a name's length without spelling it out.
#pragma once

#include "common/symbols/demangle.h"

namespace callcap {

// Sets the name and the parameters, and returns true, only if they would be too long in full.
bool abridge_if_too_long(const std::string& mangled, Demangled& parts);

}  // namespace callcap
