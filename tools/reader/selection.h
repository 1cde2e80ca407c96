// --thread and --process. They apply while a recording is read, before trees are summed.
#pragma once

#include <set>
#include <string>

#include "model/patterns.h"
#include "reader/process_profile.h"

namespace callcap::reader {

class Selection {
 public:
  Selection() = default;
  Selection(const Patterns& threads, const Patterns& processes);

  // Marks which threads are wanted.
  void apply(ProcessProfile& process);

  // Adds the filters' text, and a warning for each pattern that has matched nothing.
  void describe_in(Profile& profile) const;

  // Traces are not summed, so they take memory for each process.
  bool wants_trace = false;

 private:
  struct Criterion {
    const char* option = "";
    Patterns patterns;
    std::set<std::string> matched;
    std::set<std::string> names_seen;

    bool admits(const std::string& name, std::initializer_list<std::string> other_names);
  };

  Criterion threads_;
  Criterion processes_;
};

}  // namespace callcap::reader
