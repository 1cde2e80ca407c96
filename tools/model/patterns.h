// The patterns by which users name functions, threads and processes.
#pragma once

#include <string>
#include <vector>

#include "tools/model/profile.h"

namespace callcap {

using Patterns = std::vector<std::string>;
using FunctionSet = std::vector<bool>;

// Equal, or a glob that matches.
bool matches(const std::string& pattern, const std::string& name);

// A pattern is tried as a name that a report prints, then as the compiler and the runtime would
// take it, and last as a glob on short names. The first of these that finds anything counts.
FunctionSet match_functions(const std::string& pattern, const Profile& profile);

// "main;parse" stands for parse wherever it runs below main.
Patterns steps_of(const std::string& pattern);

// "matches nothing; did you mean 'parse'?"
std::string explain_no_match(const std::string& pattern, std::vector<std::string> names);
std::string explain_no_match(const std::string& pattern, const Profile& profile);

}  // namespace callcap
