// The formats of `callcap export`. Each has a file of its own.
#pragma once

#include <ostream>

#include "tools/queries/query.h"

namespace callcap::exports {

// `metric` is the only one where a format takes one, and else the one that its reader shows first.
void write_folded(const Query& query, const Metric& metric, std::ostream& out);
void write_pprof(const Query& query, const Metric& metric, std::ostream& out);
void write_callgrind(const Query& query, const Metric& metric, std::ostream& out);
void write_speedscope(const Query& query, const Metric& metric, std::ostream& out);
void write_json(const Query& query, const Metric& metric, std::ostream& out);
void write_chrome(const Query& query, const Metric& metric, std::ostream& out);

}  // namespace callcap::exports
