// The formats of `callcap export`. Each has a file of its own.
#pragma once

#include <ostream>

#include "tools/model/profile.h"

namespace callcap::exports {

// `metric` is the only one where a format takes one, and else the one that its reader shows first.
void write_folded(const Profile& profile, const Metric& metric, std::ostream& out);
void write_pprof(const Profile& profile, const Metric& metric, std::ostream& out);
void write_callgrind(const Profile& profile, const Metric& metric, std::ostream& out);
void write_speedscope(const Profile& profile, const Metric& metric, std::ostream& out);
void write_json(const Profile& profile, const Metric& metric, std::ostream& out);
void write_chrome(const Profile& profile, const Metric& metric, std::ostream& out);

}  // namespace callcap::exports
