// From a command's arguments to filtered profiles, the same way for every command.
#pragma once

#include <string>
#include <utility>

#include "tools/commands/commands.h"
#include "tools/load/load.h"
#include "tools/views/views.h"

namespace callcap::commands {

Selection select(const std::string& directory, const Filters& filters);

Profile load_unfiltered(const std::string& directory, const Filters& filters, Grouping grouping,
                        bool with_trace = false);
Profile load_filtered(const std::string& directory, const Filters& filters, Grouping grouping,
                      bool with_trace = false);

// The old and the new side, with the same functions. Unless it is `literal`, refactorings are
// undone, but functions that the filters or `named` name stay frames.
std::pair<Profile, Profile> load_pair(const Words& old_runs, const Words& new_runs, Filters filters,
                                      bool literal = false, Patterns named = {});

views::Options view_options(const TextOptions& text, const Filters& filters);

}  // namespace callcap::commands
