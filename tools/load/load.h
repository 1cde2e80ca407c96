#pragma once

#include <filesystem>
#include <functional>

#include "tools/analysis/profile_builder.h"
#include "tools/load/selection.h"
#include "tools/model/profile.h"

namespace callcap {

using analysis::Grouping;

// Reads all that is readable, and warns of the rest in the profile. Throws Failure if nothing is.
Profile load_profile(const std::filesystem::path& directory, Grouping grouping,
                     Selection selection = {});

// Reads the recording of `profile` again, and gives `visit` each process with its threads summed.
void for_each_process_tree(const std::filesystem::path& directory, const Profile& profile,
                           Selection selection,
                           const std::function<void(const Process&, const CallTree&)>& visit);

}  // namespace callcap
