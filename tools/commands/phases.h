// What happened from each mark to the next, for the view of marks.
#pragma once

#include "tools/commands/input.h"

namespace callcap::commands {

// By mark. It reads the recording again for each.
std::map<size_t, views::PhaseSummary> summarize_phases(const std::string& directory,
                                                       const Filters& filters,
                                                       const Profile& profile);

}  // namespace callcap::commands
