#pragma once

#include <string>

#include "tools/compare/alignment.h"
#include "tools/views/views.h"

namespace callcap::views {

// "calls 9,412,007 -> 13,412,007 (+42.5%), time 4.20 s -> 4.62 s (+10.0%), one run each"
std::string headline_of(const compare::Comparison& comparison);

void print_diff(const compare::Comparison& comparison, const std::string& title,
                const Options& options, Page& page);

}  // namespace callcap::views
