#pragma once

#include <string>
#include <vector>

#include "tools/compare/alignment.h"
#include "tools/compare/rule.h"

namespace callcap::compare {

// A sentence for each function that breaks the rule, worst first. Throws Failure if the rule cannot
// be judged.
std::vector<std::string> find_violations(const Rule& rule, const Comparison& comparison);

}  // namespace callcap::compare
