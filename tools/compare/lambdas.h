// The compiler numbers a function's lambdas, so one that is added or removed renames all below it.
#pragma once

#include <string>
#include <vector>

#include "tools/model/profile.h"

namespace callcap::compare {

// Gives each old function that has a lambda in its name the name of the new one that it is, going
// by their order and their calls. Returns those that have no such successor. Names are by function.
std::vector<bool> renumber_old_lambdas(const Profile& old_profile, const Profile& new_profile,
                                       std::vector<std::string>& old_names,
                                       const std::vector<std::string>& new_names);

}  // namespace callcap::compare
