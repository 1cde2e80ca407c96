#pragma once

#include "tools/model/profile.h"

namespace callcap {

// Gives each inlined call a frame of its own. Throws Failure if the profile knows no lines.
void show_inlined_calls(Profile& profile);

// The same for one more tree of that profile.
CallTree with_inlined_calls(const CallTree& tree, const Facts& facts, FunctionTable& functions);

}  // namespace callcap
