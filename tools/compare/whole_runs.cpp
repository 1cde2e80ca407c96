#include "tools/compare/whole_runs.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/support/failure.h"
#include "common/support/process.h"
#include "tools/model/headline.h"

namespace callcap::compare {
namespace {

// Those that were killed or still run, each by the last program that it executed.
std::vector<const Process*> unfinished_in(const Execution& execution) {
  std::map<Process::Identity, const Process*> last_programs;
  for (const Process& process : execution.processes) last_programs[process.identity()] = &process;
  std::vector<const Process*> unfinished;
  for (const auto& [identity, process] : last_programs) {
    if (process->fate == Fate::kKilled || process->fate == Fate::kVanished ||
        process->fate == Fate::kRunning)
      unfinished.push_back(process);
  }
  return unfinished;
}

double calls_of(const std::vector<const Process*>& processes, const Execution& execution) {
  const std::set<const Process*> wanted(processes.begin(), processes.end());
  double calls = 0;
  for (const Thread& thread : execution.threads) {
    if (wanted.contains(&execution.processes[thread.process]))
      calls += static_cast<double>(thread.calls);
  }
  return calls;
}

// As from wait(). Without `callcap record`, the first process stands for the run.
int status_of(const Execution& execution) {
  const Process& first = execution.last_program_of(execution.processes.front());
  return execution.run.command_status.value_or(
      first.fate == Fate::kExited ? W_EXITCODE(first.status, 0) : 0);
}

// How many of each program's processes have ended with each error.
std::map<std::pair<std::string, int>, size_t> errors_in(const Execution& execution) {
  std::map<std::pair<std::string, int>, size_t> errors;
  for (const Process& process : execution.processes) {
    if (process.fate == Fate::kExited && process.status != 0)
      ++errors[{process.program, process.status}];
  }
  return errors;
}

// A suite checks its own children, and a new test may expect one to die.
void require_whole_run(const Execution& execution, const Execution& other, bool is_suite,
                       const char* which) {
  const int status = status_of(execution);
  const std::vector<const Process*> unfinished = unfinished_in(execution);
  const std::vector<const Process*> others = unfinished_in(other);
  // A program may well kill its own helpers, if it does so in both runs and then succeeds. One that
  // got much less far than in the other run has more likely crashed.
  const bool may_be_helpers =
      status == 0 &&
      (is_suite || (unfinished.size() <= others.size() &&
                    calls_of(unfinished, execution) >= 0.9 * calls_of(others, other)));
  for (const Process* process : unfinished) {
    if (may_be_helpers && process->identity() != execution.processes.front().identity() &&
        !process->rank && process->fate != Fate::kRunning)
      continue;
    throw Failure("the {} run did not finish ({}: {}); record it again", which, process->label(),
                  describe_fate(*process));
  }
  if (WIFSIGNALED(status) || (status != 0 && status_of(other) != status)) {
    throw Failure("the {} run failed ({}); record it again", which, describe_wait_status(status));
  }
  auto usual_errors = errors_in(other);
  for (const auto& [error, count] : errors_in(execution)) {
    if (count > usual_errors[error] && !is_suite)
      throw Failure("the {} run failed ({}: exit {}); record it again", which, error.first,
                    error.second);
  }
  if (execution.lacks_calls)
    throw Failure("the {} recording is incomplete; see the warning, and record it again", which);
}

}  // namespace

void require_whole_runs(const Facts& before, const Facts& after) {
  const auto run_of = [](const Facts& side, size_t index) -> const Execution& {
    return side.runs.empty() ? static_cast<const Execution&>(side)
                             : side.runs[index % side.runs.size()];
  };
  // One program that has passed its tests.
  const bool is_suite = after.has_cases() && after.processes.front().fate == Fate::kExited &&
                        after.processes.front().status == 0 &&
                        std::ranges::all_of(after.processes, [&](const Process& one) {
                          return one.program == after.processes.front().program;
                        });
  for (size_t index = 0; index < std::max({before.runs.size(), after.runs.size(), size_t{1}});
       ++index) {
    // It may have failed in other tests than before, and those end early.
    if (after.has_cases() && status_of(run_of(after, index)) != 0)
      throw Failure("the new run of the suite failed ({}); mend or filter out its failing tests",
                    describe_wait_status(status_of(run_of(after, index))));
    require_whole_run(run_of(after, index), run_of(before, index), is_suite, "new");
    require_whole_run(run_of(before, index), run_of(after, index), is_suite, "old");
  }
}

// The first thread is taken to be waiting for the others.
void require_started_threads(const Facts& facts) {
  if (facts.run.first_switch != FirstSwitch::kNone) return;
  for (const Thread& thread : facts.threads) {
    const Process& process = facts.processes[thread.process];
    if (process.began_waiting && !process.was_started_whole && thread.tid != process.pid &&
        !thread.first_function && thread.threads != 0) {
      throw Failure(
          "thread {} of {} ran unrecorded, and may have taken over work; start all threads with "
          "StartCAPAll(), or choose some with --thread",
          thread.tid, process.label());
    }
  }
}

}  // namespace callcap::compare
