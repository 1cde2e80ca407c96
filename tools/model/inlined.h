#pragma once

#include "tools/model/profile.h"

namespace callcap {

// Gives each inlined call a frame of its own. Throws Failure if the profile has no line counts.
void show_inlined_calls(Profile& profile);

}  // namespace callcap
