#pragma once

#include <filesystem>

#include "model/profile.h"
#include "reader/profile_builder.h"

namespace callcap {

// Reads all that is readable, and warns of the rest in the profile. Throws Failure if nothing is.
Profile load_profile(const std::filesystem::path& directory, reader::Grouping grouping);

}  // namespace callcap
