// Tests and benchmarks are compared one by one.
#pragma once

#include "tools/model/profile.h"

namespace callcap::compare {

// If both have cases, keeps those that they share, and scales each to the runs that it had in the
// old one. The others are listed among the refactorings. What ran outside cases is kept only if
// some program has none. The two must share their functions.
void align_cases(Profile& old_profile, Profile& new_profile);

}  // namespace callcap::compare
