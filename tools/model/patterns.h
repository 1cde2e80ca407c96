// The patterns by which users name functions, threads and processes.
#pragma once

#include <string>
#include <vector>

#include "tools/model/profile.h"

namespace callcap {

using Patterns = std::vector<std::string>;

// Equal, or a glob that matches.
bool matches(const std::string& pattern, const std::string& name);

// A pattern is tried as a name that a report prints, then as the compiler and the runtime would
// take it, and last as a glob on short names. The first of these that finds anything counts.
FunctionSet match_functions(const std::string& pattern, const Vocabulary& vocabulary);

// "main;parse" stands for parse wherever it runs below main.
Patterns steps_of(const std::string& pattern);

// By path: whether its function is in the last step, and its callers pass through the other steps
// in their order. With `from_last_but_one`, a path that completes the other steps counts too.
std::vector<bool> match_paths(const std::vector<FunctionSet>& steps, const CallTree& tree,
                              bool from_last_but_one = false);

// "matches nothing; did you mean 'parse'?"
std::string explain_no_match(const std::string& pattern, std::vector<std::string> names);
std::string explain_no_match(const std::string& pattern, const Vocabulary& vocabulary);

}  // namespace callcap
