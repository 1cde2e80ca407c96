// Brings the optional parts of a process into the model's terms.
#pragma once

#include <vector>

#include "model/collected.h"
#include "model/metric.h"
#include "reader/lifetime.h"

namespace callcap::reader {

Collected interpret_collected(const RawProcess& process, const Lifetime& lifetime,
                              std::vector<Metric>& metrics);

}  // namespace callcap::reader
