// What only a sampler sees: time spent blocked, time in libraries, and stalls.
#pragma once

#include "reader/process_profile.h"

namespace callcap::reader {

// `values` and `paths` are by node. Library rows come only if `with_library_rows`.
void add_waits(const RawProcess& raw, const std::vector<Values>& values,
               const std::vector<PathIndex>& paths, bool with_library_rows, Profile& names,
               ProcessProfile& result);

}  // namespace callcap::reader
