// Reads a recording's files, one process at a time.
#pragma once

#include <filesystem>
#include <functional>

#include "tools/analysis/profile_builder.h"
#include "tools/load/selection.h"

namespace callcap {

using analysis::Apart;

// Reads all that is readable, and warns of the rest in the profile. Throws Failure if nothing is.
// `visit` gets each process once it has been summed, on another thread.
Profile load_profile(const std::filesystem::path& directory, Apart apart = Apart::kKinds,
                     Selection selection = {},
                     const std::function<void(ProcessProfile&)>& visit = nullptr);

// Gives `visit` each process once for each of `parts` of the run, with that one's index. A part
// without ranges is all of it. Functions have the indexes that they have in `names`.
void read_again(const std::filesystem::path& directory, Vocabulary names, Selection selection,
                const std::vector<std::optional<Ranges>>& parts,
                const std::function<void(size_t, ProcessProfile&)>& visit);

}  // namespace callcap
