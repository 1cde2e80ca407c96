#pragma once

#include <filesystem>

namespace callcap::recording {

// Leaves anything else that the user has put there, and then the directory too.
void remove_recording(const std::filesystem::path& directory);

}  // namespace callcap::recording
