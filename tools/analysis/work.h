// Turns the block counters of a process's nodes into work, line counts and calls without hooks.
#pragma once

#include "tools/analysis/times.h"

namespace callcap::analysis {

struct LibraryCalls {
  NodeIndex node;
  std::string symbol;
  uint64_t calls;
};

struct WorkFindings {
  std::vector<LibraryCalls> library_calls;  // Those into code without hooks.
  bool has_impossible_counts = false;       // Such a node gets no work and no lines.
};

// `values` is by node.
WorkFindings add_work(const RawProcess& process, Vocabulary& names, bool with_lines,
                      std::vector<Values>& values);

// Says in `threads` how much of their time and calls has no work.
void measure_missing_work(const RawProcess& process, const std::vector<Values>& values,
                          const std::vector<TimeShare>& shares, std::vector<Thread>& threads);

}  // namespace callcap::analysis
