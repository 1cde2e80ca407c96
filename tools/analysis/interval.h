// Cuts a process down to what happened between two moments. Times are estimated only afterwards,
// so that a range rests on its own calls and samples.
#pragma once

#include "tools/analysis/process_profile.h"

namespace callcap::analysis {

// Takes an earlier state of the same process out of a later one.
void subtract(const RawProcess& earlier, RawProcess& later);

// Leaves the times that the timeline has, and no counts.
void cut_by_timeline(int64_t from_ns, int64_t to_ns, RawProcess& process);

// The sampler's long calls, from which an untimed path has its longest.
void keep_long_calls_within(int64_t from_ns, int64_t to_ns, RawProcess& process);

void keep_events_within(int64_t from_ns, int64_t to_ns, ProcessProfile& process);

}  // namespace callcap::analysis
