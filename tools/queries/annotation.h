// Functions' processor time, counts, work and calls by source line, summed over their paths.
#pragma once

#include <map>

#include "tools/queries/query.h"

namespace callcap {

struct SampledTime {
  double ns = 0;
  double variance = 0;

  [[nodiscard]] bool is_unsure() const { return ns > 0 && may_be_far_off(variance / (ns * ns)); }
};

struct AnnotatedCall {
  double calls = 0;  // 0 if nobody has counted them.
  SampledTime cpu;   // Only of code without hooks.
  double work = 0;   // With callees.
  bool has_work = false;
  bool is_in_line = false;  // Its work is part of its line's.
  bool is_exact = true;
  bool is_split = false;  // Other lines call it too, and its work is split by their calls.
};

struct AnnotatedLine {
  SampledTime cpu;  // This and `work` are with what was inlined there.
  int64_t count = 0;
  int64_t work = 0;
  std::map<std::string, AnnotatedCall> calls;  // By the callee's name.

  // With that of its calls. Lines are ranked by one of these.
  [[nodiscard]] double total_work() const {
    auto total = static_cast<double>(work);
    for (const auto& [name, call] : calls) total += call.work;
    return total;
  }
  [[nodiscard]] double total_cpu_ns() const {
    double total = cpu.ns;
    for (const auto& [name, call] : calls) total += call.cpu.ns;
    return total;
  }
};

struct AnnotatedFile {
  std::string md5;
  std::map<uint32_t, AnnotatedLine> lines;  // Those that have code, by number.
};

// By the file's path. Empty for a function without line counts and without samples on its lines.
using Annotation = std::map<std::string, AnnotatedFile>;

std::map<FunctionIndex, Annotation> annotate(const Query& query, const FunctionSet& chosen,
                                             bool full_names);

}  // namespace callcap
