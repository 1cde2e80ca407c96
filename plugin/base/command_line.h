// What the plugin must know of Clang's options, and Clang puts nowhere into the module.
#pragma once

#include <string>
#include <vector>

namespace callcap::plugin {

// The driver's, or those of the compiler proper if that runs in a process of its own.
const std::vector<std::string>& compiler_arguments();

// As -ffile-prefix-map and its like would write it.
std::string with_prefix_mapped(const std::string& path);

// Whether a profile for the optimiser is being made or used.
bool has_optimization_profile();

}  // namespace callcap::plugin
