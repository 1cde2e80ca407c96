// What to read of a recording. It applies to each process, before trees are summed.
#pragma once

#include <set>
#include <string>

#include "tools/analysis/process_profile.h"
#include "tools/load/range.h"
#include "tools/model/patterns.h"

namespace callcap {

using analysis::ProcessProfile;

// What was read last time, by each process's serial number.
struct PreviousState {
  Vocabulary names;
  std::map<uint32_t, reader::RawProcess> processes;
};

class Selection {
 public:
  Selection() = default;
  Selection(const Patterns& threads, const Patterns& processes);

  [[nodiscard]] bool is_of_all_processes() const {
    return processes_.patterns.empty() && serial == 0;
  }
  bool admits(const Process& process);

  // Marks which threads are wanted, and empties the trees of the others.
  void apply(ProcessProfile& process);

  // Adds the filters' text, and a warning for each pattern that has matched nothing.
  void describe_in(Facts& facts) const;

  // Also only the process with this file, by its serial number, unless it is 0.
  uint32_t serial = 0;
  analysis::Details details;
  bool wants_stalls = true;  // A range finds them in the whole run.
  std::optional<Ranges> ranges;
  PreviousState* previous = nullptr;  // To get only what is new since then.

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
  bool has_mixed_threads_ = false;
};

}  // namespace callcap
