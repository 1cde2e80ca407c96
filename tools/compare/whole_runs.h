#pragma once

#include "tools/model/profile.h"

namespace callcap::compare {

// A run that was cut short has made fewer calls, and would pass every rule. Throws Failure.
void require_whole_runs(const Facts& before, const Facts& after);

// Throws Failure if a Start was for some threads only, and others ran.
void require_started_threads(const Facts& facts);

}  // namespace callcap::compare
