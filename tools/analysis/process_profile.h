#pragma once

#include <vector>

#include "tools/analysis/lifetime.h"
#include "tools/model/profile.h"

namespace callcap::analysis {

// One process in the model's terms. Indexes are its own.
struct ProcessProfile {
  Process process;
  std::vector<Thread> threads;
  std::vector<CallTree> trees;  // By thread. They may hold a path twice.
  std::vector<Mark> marks;
  std::set<std::string> compilers;
  std::set<std::string> compiler_flags;
  Collected collected;
  std::vector<Stall> stalls;
  Timeline timeline;
};

// What takes time and memory, and only some commands need.
struct Details {
  bool library_rows = false;
  bool lines = false;
  bool timeline = false;
};

// Adds new metrics and library rows to `names`.
ProcessProfile interpret(const RawProcess& raw, Profile& names, Details details);

}  // namespace callcap::analysis
