#pragma once

#include "tools/load/load.h"
#include "tools/queries/query.h"

namespace callcap {

// What happened from each mark to the next, by mark. `filter` rewrites a process's trees.
std::map<size_t, Phase> read_phases(const std::filesystem::path& directory, const Facts& facts,
                                    const Selection& selection,
                                    const std::function<void(ProcessProfile&)>& filter);

}  // namespace callcap
