// Tells whether a function is on a path, in a time that does not grow with the path's depth.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

bool is_on_path(Thread& thread, const Node& end, const Function& function);

}  // namespace callcap::runtime
