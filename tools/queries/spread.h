// How a number differs between the processes of a recording, such as MPI ranks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/queries/sort_key.h"
#include "tools/queries/tree.h"

namespace callcap {

struct Spread {
  struct Range {
    int64_t smallest = 0;
    int64_t largest = 0;
    double sum = 0;
    size_t processes = 0;
    size_t largest_in = 0;  // An index into labels.

    void add(int64_t value, size_t process);
  };

  // `trees` are those of its threads.
  void add_process(const Process& process, std::vector<CallTree> trees);

  // A process that never ran the function has 0.
  [[nodiscard]] int64_t smallest(const Range& range) const {
    return range.processes < labels.size() ? std::min<int64_t>(range.smallest, 0) : range.smallest;
  }

  SortKey key{Metric(Metric::kTime)};
  std::vector<std::string> labels{};
  std::vector<Range> functions{};
  Range whole{};
};

}  // namespace callcap
