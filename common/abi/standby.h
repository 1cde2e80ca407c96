// What code that was built with --callcap-standby and the runtime agree on.
//
// Most of its functions have two bodies. The plain one has the function's name and no hooks. It
// starts with a gate, which jumps to the hooked one unless a flag says that the process rests.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::abi {

// Each module has a page of its own, of the largest size, so that a gate needs no register. The
// runtime maps a shared page in its place.
// Until then it is zeroes, and the hooks decide.
inline constexpr const char* kFlagPageSymbol = "__callcap_flag_page_v3";
inline constexpr size_t kRestingFlag = 1632;  // The offset of a byte in it.

// Both are void (char* flag_page).
inline constexpr const char* kModuleLoadedSymbol = "__callcap_module_loaded_v3";
inline constexpr const char* kModuleUnloadedSymbol = "__callcap_module_unloaded_v3";
// void (): follows a call that may have changed the process's user or its namespaces.
inline constexpr const char* kUserChangedSymbol = "__callcap_user_changed_v3";

// Ends the symbol of a hooked body. The four bytes before that body hold the distance from its
// start to its Descriptor.
inline constexpr const char* kHookedSuffix = ".hooked";

}  // namespace callcap::abi
