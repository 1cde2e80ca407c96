// The parts of a comparison that need line counts, or that tell of refactorings.
#pragma once

#include "tools/compare/alignment.h"
#include "tools/views/views.h"

namespace callcap::views {

// Returns false if either side lacks work.
bool print_blame(const compare::Comparison& comparison, const Options& options, Page& page);

void print_refactorings(const Query& query, const Options& options, Page& page);

}  // namespace callcap::views
