// How long single calls took: the histograms, the longest calls, and where slow ones spent their
// time.
#pragma once

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

// `values` is by node, and has their calls and times. Adds the rows for libraries to `functions`,
// unless that is null.
void add_durations(const RawProcess& raw, const Lifetime& lifetime, std::vector<Values>& values,
                   FunctionTable* functions, Events& events);

}  // namespace callcap::analysis
