#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/profile.h"

namespace callcap::analysis {

// One process in the model's terms. Indexes are its own.
struct ProcessProfile {
  Process process;
  std::vector<Thread> threads;
  std::vector<CallTree> trees;        // By thread. They may hold a path twice.
  std::vector<LineTimes> line_times;  // By thread, as far as any has them.
  std::set<std::string> compilers;
  std::set<std::string> compiler_flags;
  Collected collected;
  Events events;

  [[nodiscard]] bool has_paths() const { return !std::ranges::all_of(trees, &CallTree::empty); }
};

// What takes time and memory, and only some commands need.
struct Details {
  bool library_rows = false;
  bool lines = false;
  bool timeline = false;
  bool trace = false;  // Traces are not summed, so they take memory for each process.
};

// Adds new metrics and library rows to `names`.
ProcessProfile interpret(const RawProcess& raw, Vocabulary& names, Details details);

}  // namespace callcap::analysis
