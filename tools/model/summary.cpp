#include "tools/model/summary.h"

#include <fmt/format.h>

#include <set>

#include "support/process.h"

namespace callcap {
namespace {

std::string name_of_run(const Process& first) { return first.rank ? first.program : first.label(); }

std::string describe_extent(const Profile& profile) {
  std::vector<std::string> parts;
  if (profile.has_times()) {
    parts.push_back(format_time(static_cast<double>(profile.end_ns() - profile.start_ns())) +
                    " wall");
  }
  if (profile.processes.size() > 1) parts.push_back(counted(profile.processes.size(), "process"));
  parts.push_back(counted(profile.sum_over_threads(&Thread::threads), "thread"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_calls(const Profile& profile) {
  std::string text = counted(profile.sum_over_threads(&Thread::calls), "call");
  const auto hooks = static_cast<double>(profile.sum_over_threads(&Thread::hook_ns));
  const auto spent = static_cast<double>(profile.sum_over_threads(&Thread::total_ns) +
                                         profile.sum_over_threads(&Thread::removed_ns));
  if (!profile.has_times() || spent == 0) return text;
  // What the fast path costs depends on the code around it, and is known only roughly.
  const double rough =
      std::max(hooks - static_cast<double>(profile.sum_over_threads(&Thread::removed_ns)), 0.0);
  const double least = 100 * std::min(hooks - rough / 2, spent) / spent;
  const double most = 100 * std::min(hooks + rough * 3 / 4, spent) / spent;
  return fmt::format("{}, hooks about {} ({}%)", text, format_time(hooks),
                     most - least > 5 ? fmt::format("{:.0f} to {:.0f}", least, most)
                                      : format_percent(std::min(hooks, spent), spent));
}

}  // namespace

std::string title_of(const Profile& profile) {
  return profile.run.name.empty() ? name_of_run(profile.processes.front()) : profile.run.name;
}

std::string describe_fate(const Process& process) {
  switch (process.fate) {
    case Fate::kRunning:
      return "running";
    case Fate::kExited:
      return fmt::format("exit {}", process.status);
    case Fate::kSnapshot:
      return "snapshot";
    case Fate::kReplaced:
      return "ended in exec";
    case Fate::kKilled:
      return describe_signal(process.status);
    default:
      return "no clean exit";
  }
}

std::string summary_of(const Profile& profile) {
  const Process& first = profile.processes.front();
  std::string who = title_of(profile);
  if (!profile.run.name.empty()) who += ": " + name_of_run(first);
  // Without times there is no pid either, so that a repeatable run gives the same report.
  if (profile.has_times()) who += fmt::format(" {}", first.pid);
  std::set<std::string> modes;
  for (const Process& process : profile.processes) modes.insert(mode_name(process.mode));
  return fmt::format("{} | {} | {} | {} | {}", who, describe_fate(profile.last_program_of(first)),
                     describe_extent(profile), fmt::join(modes, ", "), describe_calls(profile));
}

std::string identify_group(const Profile& profile, const ThreadGroup& group) {
  if (group.threads.size() > 1 || profile.threads.size() == 1)
    return describe_group(profile, group);
  const Thread& thread = profile.threads[group.threads.front()];
  const std::string process =
      profile.processes.size() > 1 ? profile.processes[thread.process].label() + ": " : "";
  return fmt::format("{}{} ({})", process, group.label, thread.tid);
}

std::string describe_group(const Profile& profile, const ThreadGroup& group) {
  const uint64_t threads = profile.thread_count(group);
  return threads == 1 ? group.label
                      : fmt::format("{} ({} summed)", group.label, counted(threads, "thread"));
}

}  // namespace callcap
