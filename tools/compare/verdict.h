#pragma once

#include <string>
#include <vector>

#include "tools/compare/alignment.h"
#include "tools/compare/rule.h"

namespace callcap::compare {

struct Findings {
  std::vector<std::string> violations;  // A sentence for each function, worst first.
  bool has_excused_noise = false;       // A time is past the limit, but the runs differ as much.
};

// Throws Failure if the rule cannot be judged.
Findings find_violations(const Rule& rule, const Comparison& comparison);

}  // namespace callcap::compare
