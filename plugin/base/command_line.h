// What the plugin must know of Clang's options, and Clang puts nowhere into the module.
#pragma once

#include <string>

namespace callcap::plugin {

// As -ffile-prefix-map and its like would write it.
std::string with_prefix_mapped(const std::string& path);

// Whether a profile for the optimiser is being made or used.
bool has_optimization_profile();

// Inline assembly in AT&T syntax that an assembler also takes in a file of Intel syntax.
std::string in_any_syntax(const std::string& text);

}  // namespace callcap::plugin
