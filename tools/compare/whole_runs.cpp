#include "tools/compare/whole_runs.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "support/failure.h"
#include "support/process.h"
#include "tools/model/summary.h"

namespace callcap::compare {
namespace {

// Those that were killed or still run, each by the last program that it executed.
std::vector<const Process*> unfinished_in(const Profile& profile) {
  std::map<Process::Identity, const Process*> last_programs;
  for (const Process& process : profile.processes) last_programs[process.identity()] = &process;
  std::vector<const Process*> unfinished;
  for (const auto& [identity, process] : last_programs) {
    if (process->fate == Fate::kKilled || process->fate == Fate::kVanished ||
        process->fate == Fate::kRunning)
      unfinished.push_back(process);
  }
  return unfinished;
}

void require_whole_run(const Profile& profile, const Profile& other, const char* which) {
  const int status = profile.run.command_status.value_or(0);
  const std::vector<const Process*> unfinished = unfinished_in(profile);
  // A program may well kill its own helpers, if it does so in both runs and then succeeds.
  const bool may_be_helpers = status == 0 && unfinished.size() <= unfinished_in(other).size();
  for (const Process* process : unfinished) {
    if (may_be_helpers && process->identity() != profile.processes.front().identity() &&
        !process->rank && process->fate != Fate::kRunning)
      continue;
    throw Failure("the {} run did not finish ({}: {}); record it again", which, process->label(),
                  describe_fate(*process));
  }
  if (WIFSIGNALED(status) || (status != 0 && other.run.command_status == 0)) {
    throw Failure("the {} run failed ({}); record it again", which, describe_wait_status(status));
  }
  if (profile.lacks_calls)
    throw Failure("the {} recording is incomplete; see the warning, and record it again", which);
}

}  // namespace

void require_whole_runs(const Profile& before, const Profile& after) {
  require_whole_run(before, after, "old");
  require_whole_run(after, before, "new");
}

}  // namespace callcap::compare
