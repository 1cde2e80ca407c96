// The processor time of a function's lines, as far as the filters have left the function's own.
#pragma once

#include "tools/queries/query.h"

namespace callcap {

struct TimedLines {
  std::vector<LineTime> own;
  std::vector<LineTime> calls;  // Of code without hooks.
  double own_ns = 0;
  // Some of its paths are left out, and the samples cannot tell which lines those ran.
  bool is_scaled = false;

  [[nodiscard]] bool empty() const { return own.empty() && calls.empty(); }
};

TimedLines timed_lines_of(const Query& query, FunctionIndex function);

// Of the function and its calls of code without hooks; 0 unless it is much. A process may have had
// no samples, and the kernel's share may be only an estimate.
double cpu_ns_without_line(const Query& query, FunctionIndex function);

}  // namespace callcap
