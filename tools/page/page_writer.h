// The page of `callcap html`: its scripts and style, with a profile's data put in.
#pragma once

#include <ostream>

#include "tools/model/pruning.h"

namespace callcap::html {

// As the user asks, and then down to what a browser shows quickly, with a warning if that cuts
// more.
void prune_for_page(const PruningOptions& pruning, Profile& profile);

// With `old_profile`, which must have the same functions, the page shows the differences.
void write_page(const Profile& profile, const Profile* old_profile, std::ostream& out);

}  // namespace callcap::html
