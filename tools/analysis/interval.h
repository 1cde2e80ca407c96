// What happened between two moments: one state of a process less an earlier one.
#pragma once

#include "tools/analysis/process_profile.h"

namespace callcap::analysis {

void subtract(const ProcessProfile& earlier, ProcessProfile& later);
void keep_events_within(int64_t from_ns, int64_t to_ns, ProcessProfile& process);

}  // namespace callcap::analysis
