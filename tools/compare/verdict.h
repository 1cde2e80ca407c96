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

// Whether it may name what has a row only with --inlined or --library-rows.
bool needs_more_rows(const Rule& rule, const Comparison& comparison);

// Throws Failure if the rule cannot be judged.
Findings find_violations(const Rule& rule, const Comparison& comparison);

}  // namespace callcap::compare
