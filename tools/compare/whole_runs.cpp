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

void require_whole_run(const Execution& execution, const Execution& other, const char* which) {
  const int status = status_of(execution);
  const std::vector<const Process*> unfinished = unfinished_in(execution);
  const std::vector<const Process*> others = unfinished_in(other);
  // A program may well kill its own helpers, if it does so in both runs and then succeeds. One that
  // got much less far than in the other run has more likely crashed.
  const bool may_be_helpers = status == 0 && unfinished.size() <= others.size() &&
                              calls_of(unfinished, execution) >= 0.9 * calls_of(others, other);
  for (const Process* process : unfinished) {
    if (may_be_helpers && process->identity() != execution.processes.front().identity() &&
        !process->rank && process->fate != Fate::kRunning)
      continue;
    throw Failure("the {} run did not finish ({}: {}); record it again", which, process->label(),
                  describe_fate(*process));
  }
  if (WIFSIGNALED(status) || (status != 0 && status_of(other) == 0)) {
    throw Failure("the {} run failed ({}); record it again", which, describe_wait_status(status));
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
  for (size_t index = 0; index < std::max({before.runs.size(), after.runs.size(), size_t{1}});
       ++index) {
    require_whole_run(run_of(before, index), run_of(after, index), "old");
    require_whole_run(run_of(after, index), run_of(before, index), "new");
  }
}

}  // namespace callcap::compare
