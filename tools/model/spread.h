// How a number differs between the processes of a recording, such as MPI ranks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/model/function_totals.h"
#include "tools/model/sort_key.h"

namespace callcap {

class Spread {
 public:
  struct Range {
    int64_t smallest = 0;
    int64_t largest = 0;
    double sum = 0;
    size_t processes = 0;
    size_t largest_in = 0;  // An index into labels.

    void add(int64_t value, size_t process);
  };

  Spread(SortKey sort_key, size_t function_count)
      : key(std::move(sort_key)), functions(function_count) {}

  void add_process(std::string label, const CallTree& tree);

  // A process that never ran the function has 0.
  [[nodiscard]] int64_t smallest(const Range& range) const {
    return range.processes < labels.size() ? std::min<int64_t>(range.smallest, 0) : range.smallest;
  }

  SortKey key;
  std::vector<std::string> labels;
  std::vector<Range> functions;
  Range whole;
};

}  // namespace callcap
