// Pairs the entries and exits of a thread's ring into calls.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/collected.h"

namespace callcap::analysis {

void add_traced_calls(const RawProcess& process, uint32_t thread, const Lifetime& lifetime,
                      std::vector<TracedCall>& calls);

}  // namespace callcap::analysis
