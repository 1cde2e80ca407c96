#include "tools/load/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/support/strings.h"

namespace callcap {

Selection::Selection(const Patterns& threads, const Patterns& processes)
    : threads_{"--thread", threads, {}, {}}, processes_{"--process", processes, {}, {}} {}

bool Selection::Criterion::admits(const std::string& name,
                                  std::initializer_list<std::string> other_names) {
  if (patterns.empty()) return true;
  names_seen.insert(name);
  bool admitted = false;
  for (const std::string& pattern : patterns) {
    const std::string wanted(trimmed(pattern));
    if (matches(wanted, name) || matches(wanted, printable(name)) ||
        std::ranges::count(other_names, wanted) != 0) {
      matched.insert(pattern);
      admitted = true;
    }
  }
  return admitted;
}

bool Selection::admits(const Process& process) {
  return processes_.admits(process.label(), {std::to_string(process.pid), process.program,
                                             std::to_string(process.rank.value_or(process.pid))}) &&
         (serial == 0 || serial == process.serial);
}

void Selection::apply(ProcessProfile& process) {
  process.process.is_left_out = !admits(process.process);
  const bool is_by_id = std::ranges::any_of(threads_.patterns, [](const std::string& pattern) {
    return trimmed(pattern).find_first_not_of("0123456789") == std::string::npos;
  });
  for (Thread& thread : process.threads) {
    thread.selected =
        threads_.admits(thread.name, {std::to_string(thread.tid)}) && !process.process.is_left_out;
    if (!thread.selected) process.trees[&thread - process.threads.data()] = {};
    has_mixed_threads_ |= is_by_id && thread.threads > 1;
  }
}

void Selection::describe_in(Facts& facts) const {
  facts.has_mixed_threads |= has_mixed_threads_;
  for (const Criterion* criterion : {&processes_, &threads_}) {
    for (const std::string& pattern : criterion->patterns) {
      facts.filters.push_back(fmt::format("{} {}", criterion->option, shell_quoted(pattern)));
      if (criterion->matched.contains(pattern)) continue;
      const Patterns names(criterion->names_seen.begin(), criterion->names_seen.end());
      facts.warnings.push_back({"no-match", fmt::format("{} {}", facts.filters.back(),
                                                        explain_no_match(pattern, names))});
    }
  }
}

}  // namespace callcap
