// Brings the optional parts of a process into the model's terms.
#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/collected.h"
#include "tools/model/metric.h"

namespace callcap::analysis {

Collected interpret_collected(const RawProcess& process, const Lifetime& lifetime,
                              Vocabulary& names);

}  // namespace callcap::analysis
