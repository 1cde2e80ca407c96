#pragma once

#include <filesystem>

#include <functional>
#include "model/profile.h"
#include "reader/profile_builder.h"
#include "reader/selection.h"

namespace callcap {

// Reads all that is readable, and warns of the rest in the profile. Throws Failure if nothing is.
Profile load_profile(const std::filesystem::path& directory, reader::Grouping grouping,
                     reader::Selection selection = {});

// Reads the recording of `profile` again, and gives `visit` each process with its threads summed.
void for_each_process_tree(const std::filesystem::path& directory, const Profile& profile,
                           reader::Selection selection,
                           const std::function<void(const Process&, const CallTree&)>& visit);

}  // namespace callcap
