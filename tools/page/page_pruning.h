// Cuts a profile as the user asks, and then down to what a browser shows quickly, with a warning.
#pragma once

#include "tools/queries/pruning.h"

namespace callcap::html {

void prune_for_page(const PruningOptions& pruning, Query& query);

// Both sides keep the same paths, and all their totals, so that no difference comes from pruning.
void prune_pair_for_page(const PruningOptions& pruning, Query& old_query, Query& new_query);

}  // namespace callcap::html
