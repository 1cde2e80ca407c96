// Finds the paths that explain how two recordings differ.
#pragma once

#include <vector>

#include "tools/compare/alignment.h"
#include "tools/queries/pruning.h"

namespace callcap::compare {

// A path that was called as often as before, and those below it whose calls changed.
struct Explanation {
  PathIndex cause = CallTree::kRoot;
  std::vector<PathIndex> effects;  // Largest change first.
};

struct Changes {
  std::vector<Explanation> explanations;  // Largest change first.
  size_t left_out = 0;
  size_t appeared = 0;
  size_t went = 0;
};

// `default_limit` holds unless `pruning` has its own; 0 is no limit.
Changes find_changes(const Comparison& comparison, const PruningOptions& pruning,
                     size_t default_limit);

}  // namespace callcap::compare
