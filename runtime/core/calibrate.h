#pragma once

#include "recording/format/v1/tree.h"

namespace callcap::runtime {

// Measures what the hooks cost on this machine, in about 100 microseconds. Signals must be blocked.
void calibrate(format::Process& header);

}  // namespace callcap::runtime
