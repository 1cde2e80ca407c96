// Compile options reach the plugin as a function attribute, which `callcap flags` has Clang put on
// every function. Unlike -mllvm options it needs no second load of the plugin and does not trouble
// assembly files, and unlike the environment it is seen by compiler caches.
#pragma once

namespace callcap::plugin {

// Its value is auto, none, all or a glob on qualified names.
inline constexpr const char* kKeepAttribute = "callcap-keep";

}  // namespace callcap::plugin
