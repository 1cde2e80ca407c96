// Finds the shared library that defines a symbol.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace callcap::sampler {

// Such as "libc", among those that the process has loaded. Empty if there is none.
std::string library_defining(std::string_view symbol, uint32_t pid);

}  // namespace callcap::sampler
