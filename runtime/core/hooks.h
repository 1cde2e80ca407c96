#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// Counts a call that no node could take.
void count_lost_call(Thread* thread);

}  // namespace callcap::runtime
