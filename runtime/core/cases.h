// A case is a scope for all threads of a process at once: the test or the benchmark that is
// running. Each thread moves into it at its next call, as into a carried scope.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

[[gnu::visibility("hidden")]] inline constinit bool has_cases = false;
// After a fork it lies in the parent's tree.
[[gnu::visibility("hidden")]] inline constinit Function* open_case = nullptr;

bool is_ended_case(const Node& node);

// Null if there is none on the path.
Node* innermost_case(Node& node);

// The same node if it is in the open case, or if none is open. Otherwise that case, below it.
Node& inside_open_case(Thread& thread, Node& node);

}  // namespace callcap::runtime
