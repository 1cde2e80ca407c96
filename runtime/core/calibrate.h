#pragma once

#include "common/recording/format/tree.h"

namespace callcap::runtime {

// Measures what the hooks cost on this machine, in about 100 microseconds. Signals must be blocked.
// Hooks must be ignored around this.
void calibrate(format::Process& header);

}  // namespace callcap::runtime
