#include "tools/queries/timed_lines.h"

namespace callcap {
namespace {

// With that of its scopes, which are part of its code. Those have no source file.
double own_cpu_ns(const Query& query, FunctionIndex function) {
  auto ns = static_cast<double>(query.tree().function(function).values.cpu_ns);
  std::set<FunctionIndex> seen{function};
  for (std::vector<FunctionIndex> holders{function}; !holders.empty();) {
    const Totals callees = query.tree().callees_of(holders.back(), Metric(Metric::kCpu));
    holders.pop_back();
    for (const FunctionTotal& callee : callees) {
      const Function& about = query.functions[callee.function];
      if (!about.file.empty() || !about.library.empty() || about.is_fold()) continue;
      ns += static_cast<double>(callee.values.cpu_ns);
      if (seen.insert(callee.function).second) holders.push_back(callee.function);
    }
  }
  return ns;
}

}  // namespace

double cpu_ns_without_line(const Query& query, FunctionIndex function) {
  double all_ns = own_cpu_ns(query, function);
  for (const FunctionTotal& callee : query.tree().callees_of(function, Metric(Metric::kCpu)))
    all_ns += callee.values.is_library ? static_cast<double>(callee.subtree.cpu_ns) : 0;
  double left_ns = all_ns;
  for (const auto& [key, time] : query.line_times.of(function)) left_ns -= time.ns;
  return left_ns > all_ns / 10 ? left_ns : 0;
}

TimedLines timed_lines_of(const Query& query, FunctionIndex function) {
  constexpr double kLeastWithoutFilter = 0.8;  // One thread's samples are not quite its time.
  TimedLines lines;
  for (const auto& [key, time] : query.line_times.of(function)) {
    (time.call == 0 ? lines.own : lines.calls).push_back(time);
    lines.own_ns += time.call == 0 ? time.ns : 0;
  }
  if (lines.own_ns <= static_cast<double>(query.tree().function(function).values.cpu_ns))
    return lines;
  const double scale = std::min(own_cpu_ns(query, function) / lines.own_ns, 1.0);
  lines.own_ns *= scale;
  lines.is_scaled = scale < kLeastWithoutFilter;
  for (std::vector<LineTime>* times : {&lines.own, &lines.calls}) {
    for (LineTime& time : *times) {
      time.ns *= scale;
      time.variance = lines.is_scaled ? time.ns * time.ns : time.variance * scale * scale;
    }
  }
  return lines;
}

}  // namespace callcap
