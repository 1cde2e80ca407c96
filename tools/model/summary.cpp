#include "tools/model/summary.h"

#include <fmt/ranges.h>

#include <set>

#include "common/support/process.h"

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

// The first process of the program that took most.
const Process& main_process(const Profile& profile) {
  const std::string name = profile.processes.size() > 1 ? programs_of(profile).front().name : "";
  const auto found = std::ranges::find(profile.processes, name, name_of_run);
  return found != profile.processes.end() ? *found : profile.processes.front();
}

std::string describe_outcome(const Profile& profile) {
  if (profile.processes.size() > 1 && profile.run.command_status)
    return describe_wait_status(*profile.run.command_status);
  return describe_fate(profile.last_program_of(profile.processes.front()));
}

}  // namespace

std::vector<Program> programs_of(const Profile& profile) {
  std::vector<Program> programs;
  std::vector<size_t> by_process;
  std::map<std::string, size_t> by_name;
  for (const Process& process : profile.processes) {
    const auto [entry, is_new] = by_name.try_emplace(name_of_run(process), programs.size());
    if (is_new) programs.push_back({entry->first});
    ++programs[by_process.emplace_back(entry->second)].processes;
  }
  const bool has_times = profile.has_times();
  for (const Thread& thread : profile.threads)
    programs[by_process[thread.process]].weight += has_times ? thread.cpu_ns : thread.calls;
  std::ranges::stable_sort(programs, std::greater(), &Program::weight);
  return programs;
}

std::string title_of(const Profile& profile) {
  return profile.run.name.empty() ? name_of_run(main_process(profile)) : profile.run.name;
}

std::string describe_costs(const Profile& profile) {
  const auto sum = [&](uint64_t Thread::* field) {
    return static_cast<double>(profile.sum_over_threads(field));
  };
  const double hooks = sum(&Thread::hook_ns);
  const double spent = sum(&Thread::cpu_ns) + sum(&Thread::removed_ns);
  if (!profile.has_times() || spent == 0) return "";
  std::string text = fmt::format(
      "{} {}", profile.has_cpu() ? "processor time" : "time in all threads", format_time(spent));
  if (profile.has_counts) {
    // What the fast path costs depends on the code around it, and is known only roughly.
    constexpr double kWidestMargin = 7;
    const double share = 100 * std::min(hooks, spent) / spent;
    const double rough = 100 * std::max(hooks - sum(&Thread::removed_ns), 0.0) / spent;
    const double margin = std::min(2.5 + rough / 2, kWidestMargin);
    text += fmt::format(", of which hooks about {}%",
                        rough > 1 ? fmt::format("{:.0f} to {:.0f}", std::max(share - margin, 0.0),
                                                std::min(share + margin, 100.0))
                                  : format_percent(std::min(hooks, spent), spent));
  }
  if (sum(&Thread::queued_ns) > spent / 10)
    text += fmt::format("; {} queued for a processor", format_time(sum(&Thread::queued_ns)));
  return text;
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
  const Process& first = main_process(profile);
  std::string who = title_of(profile);
  if (!profile.run.name.empty()) who += ": " + name_of_run(first);
  // Without times there is no pid either, so that a repeatable run gives the same report.
  if (profile.has_times() && profile.processes.size() == 1) who += fmt::format(" {}", first.pid);
  std::set<std::string> modes;
  for (const Process& process : profile.processes) modes.insert(mode_name(process.mode));
  return fmt::format(
      "{} | {} | {} | {} | {}", who, describe_outcome(profile), describe_extent(profile),
      fmt::join(modes, ", "),
      profile.has_counts ? counted(profile.sum_over_threads(&Thread::calls), "call") : "no counts");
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
