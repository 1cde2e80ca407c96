#include "tools/model/headline.h"

#include <fmt/ranges.h>

#include <set>

#include "common/support/process.h"

namespace callcap {
namespace {

std::string name_of_run(const Process& first) { return first.rank ? first.program : first.label(); }

// Those of --process, or all if it has matched none.
std::vector<const Process*> chosen_processes(const Facts& facts) {
  std::vector<const Process*> chosen;
  for (const Process& process : facts.processes) {
    if (facts.threads.empty() || !process.is_left_out) chosen.push_back(&process);
  }
  return chosen;
}

std::string describe_extent(const Facts& facts) {
  std::vector<std::string> parts;
  const std::vector<const Process*> chosen = chosen_processes(facts);
  const int64_t wall_ns = std::ranges::max(chosen, {}, &Process::end_ns)->end_ns -
                          std::ranges::min(chosen, {}, &Process::start_ns)->start_ns;
  if (facts.has_times()) parts.push_back(format_time(static_cast<double>(wall_ns)) + " wall");
  if (chosen.size() > 1) parts.push_back(counted(chosen.size(), "process"));
  parts.push_back(counted(facts.sum_over_threads(&Thread::threads), "thread"));
  return fmt::to_string(fmt::join(parts, ", "));
}

// The first process of the program that took most.
const Process& main_process(const Facts& facts) {
  const std::vector<const Process*> chosen = chosen_processes(facts);
  return **std::ranges::find(chosen, programs_of(facts).front().name,
                             [](const Process* one) { return name_of_run(*one); });
}

std::string describe_outcome(const Facts& facts) {
  const std::vector<const Process*> chosen = chosen_processes(facts);
  // A daemon outlives the process that started it.
  if (std::ranges::count(chosen, Fate::kRunning, &Process::fate) != 0) return "running";
  if (chosen.size() > 1 && chosen.size() == facts.processes.size() && facts.run.command_status)
    return describe_wait_status(*facts.run.command_status);
  return describe_fate(facts.last_program_of(*chosen.front()));
}

std::string describe_samples(const Facts& facts) {
  uint64_t lost = 0;
  bool is_adaptive = false;
  bool has_kernel_samples = false;
  for (const Process& process : facts.processes) {
    lost += process.lost_kernel_samples;
    is_adaptive |= process.mode == Mode::kAdaptive;
    has_kernel_samples |= process.kernel_sight != KernelSight::kNone;
  }
  if (has_kernel_samples)
    return "; kernel samples" + (lost != 0 ? fmt::format(", {} dropped", format_count(lost)) : "");
  if (!is_adaptive) return "";
  return facts.has_states ? "; no kernel samples" : "; no samples without `record`";
}

}  // namespace

std::vector<Program> programs_of(const Facts& facts) {
  std::vector<Program> programs;
  std::map<std::string, size_t> by_name;
  for (const Process* process : chosen_processes(facts)) {
    const auto [entry, is_new] = by_name.try_emplace(name_of_run(*process), programs.size());
    if (is_new) programs.push_back({entry->first});
    ++programs[entry->second].processes;
  }
  const bool has_times = facts.has_times();
  for (const Thread& thread : facts.threads) {
    programs[by_name[name_of_run(facts.processes[thread.process])]].weight +=
        has_times ? facts.busy_ns(thread) : thread.calls;
  }
  std::ranges::stable_sort(programs, std::greater(), &Program::weight);
  return programs;
}

std::string title_of(const Facts& facts) {
  return facts.run.name.empty() ? name_of_run(main_process(facts)) : facts.run.name;
}

std::string describe_costs(const Facts& facts) {
  const auto sum = [&](uint64_t Thread::* field) {
    return static_cast<double>(facts.sum_over_threads(field));
  };
  const double hooks = sum(&Thread::hook_ns);
  const auto spent = static_cast<double>(facts.spent_ns());
  if (!facts.has_times() || spent == 0) return "";
  std::string text = fmt::format(
      "{} {}", facts.has_cpu() ? "processor time" : "time in all threads", format_time(spent));
  if (facts.has_counts) {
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
  return text + describe_samples(facts);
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

std::string headline_of(const Facts& facts) {
  const Process& first = main_process(facts);
  std::string who = title_of(facts);
  if (!facts.run.name.empty()) who += ": " + name_of_run(first);
  // Without times there is no pid either, so that a repeatable run gives the same report.
  if (facts.has_times() && chosen_processes(facts).size() == 1)
    who += fmt::format(" {}", first.pid);
  std::set<std::string> modes;
  for (const Process& process : facts.processes) modes.insert(mode_name(process.mode));
  return fmt::format(
      "{} | {} | {} | {} | {}", who, describe_outcome(facts), describe_extent(facts),
      fmt::join(modes, ", "),
      facts.has_counts ? counted(facts.sum_over_threads(&Thread::calls), "call") : "no counts");
}

std::string label_of(const Execution& facts, const ThreadSet& group) {
  constexpr size_t kMostNamesInLabel = 6;
  std::map<std::string, std::set<std::string>> by_stem;
  for (const uint32_t thread : group.threads) {
    const std::string& name = facts.threads[thread].name;
    by_stem[name.substr(0, name.find_last_not_of("0123456789") + 1)].insert(name);
  }
  std::vector<std::string> names;
  names.reserve(by_stem.size());
  for (const auto& [stem, alike] : by_stem) {
    names.push_back(alike.size() == 1 ? *alike.begin() : stem + "*");
  }
  if (names.size() > kMostNamesInLabel) {
    names.resize(kMostNamesInLabel);
    names.back() = "...";
  }
  return fmt::to_string(fmt::join(names, ", "));
}

std::string identify_group(const Facts& facts, const ThreadSet& group) {
  if (group.threads.size() > 1 || facts.threads.size() == 1) return describe_group(facts, group);
  const Thread& thread = facts.threads[group.threads.front()];
  const std::string process =
      facts.processes.size() > 1 ? facts.processes[thread.process].label() + ": " : "";
  return fmt::format("{}{} ({})", process, group.label, thread.tid);
}

std::string describe_group(const Facts& facts, const ThreadSet& group) {
  uint64_t threads = 0;
  for (const uint32_t thread : group.threads) threads += facts.threads[thread].threads;
  return threads <= 1 ? group.label
                      : fmt::format("{} ({} summed)", group.label, counted(threads, "thread"));
}

}  // namespace callcap
