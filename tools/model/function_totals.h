#pragma once

#include <cstdint>
#include <vector>

#include "model/profile.h"

namespace callcap {

// One function over all its paths.
struct FunctionTotal {
  FunctionIndex function = 0;
  Values values;
  uint64_t total_ns = 0;  // Counts once however often the function is on a path.

  [[nodiscard]] bool is_idle() const { return values.calls == 0 && total_ns == 0; }
};

// By function.
std::vector<FunctionTotal> total_by_function(const Profile& profile);

}  // namespace callcap
