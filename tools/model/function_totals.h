#pragma once

#include <cstdint>
#include <vector>

#include "tools/model/profile.h"

namespace callcap {

// One function over all its paths.
struct FunctionTotal {
  FunctionIndex function = 0;
  Values values;
  Subtree subtree;  // Counts once however often the function is on a path.
  bool present = false;
};

// `totals` is indexed by function, and must have room for all in the tree.
void add_function_totals(const CallTree& tree, std::vector<FunctionTotal>& totals);

// `is_outermost` gets, by path, whether its function is not among its callers.
void add_function_totals(const CallTree& tree, const std::vector<Subtree>& subtrees,
                         const Children& children, std::vector<FunctionTotal>& totals,
                         std::vector<bool>* is_outermost = nullptr);

// By function.
std::vector<FunctionTotal> total_by_function(const Profile& profile);

}  // namespace callcap
