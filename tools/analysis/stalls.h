// Picks the stalls out of the long calls that a sampler saw.
#pragma once

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

// `paths` gives each node's path in its thread's tree. An untimed path gets its longest call from
// the same source.
void find_stalls(const RawProcess& raw, const std::vector<PathIndex>& paths,
                 std::vector<CallTree>& trees, Events& events);

}  // namespace callcap::analysis
