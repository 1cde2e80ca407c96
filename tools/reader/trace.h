// Pairs the entries and exits of a thread's ring into calls.
#pragma once

#include <vector>

#include "model/collected.h"
#include "reader/lifetime.h"

namespace callcap::reader {

void add_traced_calls(const RawProcess& process, uint32_t thread, const Lifetime& lifetime,
                      std::vector<TracedCall>& calls);

}  // namespace callcap::reader
