#pragma once

#include "tools/model/profile.h"

namespace callcap::analysis {

// Says what a reader should know before trusting the numbers, each with its remedy.
void add_warnings(Profile& profile);
void add_collector_warnings(Profile& profile);

}  // namespace callcap::analysis
