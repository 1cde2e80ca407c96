// Turns the block counters of a process's nodes into work, line counts and calls without hooks.
#pragma once

#include "tools/analysis/times.h"

namespace callcap::analysis {

struct LibraryCalls {
  NodeIndex node;
  std::string symbol;
  uint64_t calls;
};

struct NodeWork {
  int64_t in_libraries = 0;   // Part of its work,
  int64_t prices = 0;         // and the part of that which is not for bytes.
  int64_t unknown_calls = 0;  // Of code that has no hooks and no price.
};

struct WorkFindings {
  std::vector<NodeWork> nodes;  // Empty if none has work.
  bool has_older_work = false;
  std::vector<LibraryCalls> library_calls;  // Those into code without hooks.
  bool has_impossible_counts = false;       // Such a node gets no work and no lines.
};

// `values` is by node.
WorkFindings add_work(const RawProcess& process, Vocabulary& names, bool with_lines,
                      std::vector<Values>& values);

// Adds what a gate needs to tell whether prices have missed a change.
void add_checks_of_work(const RawProcess& process, const WorkFindings& found,
                        std::vector<Values>& values);

// Says in `threads` how much of their time and calls has no work.
void measure_missing_work(const RawProcess& process, const std::vector<Values>& values,
                          const std::vector<TimeShare>& shares, std::vector<Thread>& threads);

}  // namespace callcap::analysis
