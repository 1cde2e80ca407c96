// Pairs the entries and exits in a process's rings into calls.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/collected.h"

namespace callcap::analysis {

// By thread, and then in the order in which they began.
void add_traced_calls(const RawProcess& process, const Lifetime& lifetime, Events& events);

}  // namespace callcap::analysis
