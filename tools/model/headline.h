// A recording and its thread groups in a line each.
#pragma once

#include <string>

#include "tools/model/profile.h"

namespace callcap {

struct Program {
  std::string name;
  uint64_t processes = 0;
  uint64_t weight = 0;  // Its processor time, or else its calls.
};

// Heaviest first.
std::vector<Program> programs_of(const Facts& facts);

// "processor time 18.4 s, of which hooks about 9 to 13%". Empty without times.
std::string describe_costs(const Facts& facts);

// The recording's name, or else that of the program that took most.
std::string title_of(const Facts& facts);

// "exit 0", "killed by SIGKILL", "running"
std::string describe_fate(const Process& process);

// "shop 8080 | exit 0 | 1.20 s wall, 4 threads | adaptive | 9,412,007 calls"
std::string headline_of(const Facts& facts);

// Names that differ only in a number at their end become "worker-*".
std::string label_of(const Execution& facts, const ThreadSet& group);

// "worker-* (3 threads summed)"
std::string describe_group(const Facts& facts, const ThreadSet& group);

// With the thread's id and its process, where it takes those to tell threads apart.
std::string identify_group(const Facts& facts, const ThreadSet& group);

}  // namespace callcap
