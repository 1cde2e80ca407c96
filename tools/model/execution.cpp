#include "tools/model/execution.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/support/units.h"

namespace callcap {

std::string Process::label() const {
  if (!rank) return name.empty() ? program : name;
  return name.empty() ? fmt::format("rank {}", *rank) : fmt::format("{} (rank {})", name, *rank);
}

const Process& Execution::last_program_of(const Process& process) const {
  return *std::find_if(processes.rbegin(), processes.rend(),
                       [&](const Process& one) { return one.identity() == process.identity(); });
}

bool Execution::has_times() const {
  return std::ranges::any_of(processes,
                             [](const Process& one) { return one.mode != Mode::kCounts; });
}

bool Execution::has_longest() const {
  return std::ranges::all_of(processes,
                             [](const Process& one) { return one.mode != Mode::kCounts; });
}

bool Execution::has_option(ProfFlags option) const {
  return std::ranges::any_of(processes,
                             [&](const Process& one) { return (one.prof & option) != 0; });
}

std::string Execution::describe_missing_work() const {
  const uint64_t calls = sum_over_threads(&Thread::calls_without_work);
  const auto missing = static_cast<double>(sum_over_threads(&Thread::ns_without_work));
  const auto running = static_cast<double>(sum_over_threads(&Thread::running_ns));
  if (has_times() && missing > running / 200) {
    return fmt::format("{:.0f}% of the running time has no work, since it was in {}",
                       100 * missing / running,
                       calls != 0 ? "code built without --callcap-lines" : "code without hooks");
  }
  if (calls == 0) return "";
  return fmt::format("{} went to functions built without --callcap-lines, which have no work",
                     counted(calls, "call"));
}

uint64_t Execution::busy_ns(const Thread& thread) const {
  return has_states ? thread.cpu_ns : thread.total_ns;
}

uint64_t Execution::spent_ns() const {
  uint64_t sum = 0;
  for (const Thread& thread : threads) sum += busy_ns(thread) + thread.removed_ns;
  return sum;
}

int64_t Execution::run_start_ns() const {
  return std::ranges::min_element(processes, {}, &Process::run_start_ns)->run_start_ns;
}

int64_t Execution::start_ns() const {
  return std::ranges::min_element(processes, {}, &Process::start_ns)->start_ns;
}

int64_t Execution::end_ns() const {
  return std::ranges::max_element(processes, {}, &Process::end_ns)->end_ns;
}

uint64_t Execution::sum_over_threads(uint64_t Thread::* field) const {
  uint64_t sum = 0;
  for (const Thread& thread : threads) sum += thread.*field;
  return sum;
}

}  // namespace callcap
