// Turns the ticks and samples of a process's nodes into self times.
#pragma once

#include <vector>

#include "model/profile.h"
#include "reader/lifetime.h"
#include "reader/raw_process.h"

namespace callcap::reader {

// Returns each node's values, and adds the hooks' cost and the samples used to `threads`.
std::vector<Values> compute_values(const RawProcess& process, const Lifetime& lifetime,
                                   std::vector<Thread>& threads);

}  // namespace callcap::reader
