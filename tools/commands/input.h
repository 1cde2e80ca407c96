// What several commands make of their arguments.
#pragma once

#include "tools/commands/commands.h"
#include "tools/views/views.h"

namespace callcap::commands {

// The old and the new side, with the same functions. Unless it is `literal`, refactorings are
// undone, but functions that the filters or `named` name stay frames.
std::pair<Query, Query> load_pair(const Words& old_runs, const Words& new_runs,
                                  const Filters& filters, bool literal = false,
                                  Patterns named = {});

views::Options view_options(const TextOptions& text, const Filters& filters);

}  // namespace callcap::commands
