#include "tools/analysis/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/recording/terms/limits.h"
#include "common/support/units.h"

namespace callcap::analysis {
namespace {

constexpr uint64_t kEnoughSamples = 100;
// Shorter runs are mostly start-up, and their shares mean little.
constexpr uint64_t kTimeWorthAWarningNs = 1'000'000;

// A sampler may take this long to find a process.
constexpr uint64_t kShortestUnknownNs = 50'000'000;

class Warnings {
 public:
  explicit Warnings(Profile& profile) : run_(profile.run), profile_(profile) {}

  void about_endings() {
    if (const auto who = subject([](const Process& one) { return one.fate == Fate::kRunning; })) {
      warn("still-running", "{}: still running, so this is the state so far; report again for more",
           *who);
    }
    if (const auto who = subject([](const Process& one) { return one.fate == Fate::kKilled; })) {
      const int signal =
          std::ranges::find(profile_.processes, Fate::kKilled, &Process::fate)->status;
      warn("killed", "{}: killed by signal {} ({}); every call up to then is counted", *who, signal,
           strsignal(signal));
    }
    if (const auto who = subject([](const Process& one) { return one.fate == Fate::kVanished; })) {
      const bool lacks_time =
          profile_.has_times() && !std::ranges::all_of(profile_.processes, &Process::end_is_known);
      warn("no-clean-exit",
           "{}: killed, or ended without exit handlers; every call up to then is counted{}", *who,
           lacks_time ? ", but the time after the last one is unknown (`callcap record` sees it)"
                      : "");
    }
  }

  void about_waiting() {
    if (std::ranges::none_of(profile_.processes, &Process::began_waiting)) return;
    // A process's own header tells, except in recordings of the first release.
    const auto first_of = [&](const Process& one) {
      return one.first_switch != FirstSwitch::kNone ? one.first_switch : run_.first_switch;
    };
    const auto first_was = [&](FirstSwitch kind) {
      return subject(
          [&](const Process& one) { return one.began_waiting && first_of(one) == kind; });
    };
    constexpr const char* kRemedy = "to record from the beginning, set CALLCAP_START=now";
    const auto never_started = first_was(FirstSwitch::kNone);
    if (first_was(FirstSwitch::kStop)) {
      warn("stop-came-first", "the program began waiting for Start, and a Stop came first; {}",
           kRemedy);
    } else if (never_started) {
      warn("never-started", "{} began waiting, and Start never came; {}", *never_started, kRemedy);
    }
  }

  void about_emptiness() {
    if (!profile_.groups.empty() || !profile_.has_counts || !profile_.collected.measures.empty() ||
        !profile_.marks.empty() || profile_.collected.has_run_time_patterns() ||
        !profile_.filters.empty() ||
        std::ranges::any_of(profile_.processes, &Process::began_waiting) ||
        std::ranges::any_of(profile_.processes, &Process::has_old_hooks)) {
      return;
    }
    if (profile_.processes.front().fate != Fate::kExited) {
      warn("no-calls-yet", "no calls were recorded: the program had not reached its first hook");
      return;
    }
    warn("no-hooks",
         "no calls were recorded; if the program has no callcap hooks, rebuild it with `callcap "
         "cc`, "
         "`c++`, `fc` or `cargo`");
  }

  void about_losses() {
    uint64_t lost_calls = 0;
    uint64_t lost_marks = 0;
    Limit limit = Limit::kNone;
    for (const Process& process : profile_.processes) {
      lost_calls += process.lost_calls;
      lost_marks += process.lost_marks;
      if (process.limit != Limit::kNone) limit = process.limit;
    }
    profile_.lacks_calls |= limit != Limit::kNone || lost_calls != 0 ||
                            run_.processes_past_max_size != 0 || run_.processes_without_file != 0;
    const auto outdated = subject([](const Process& one) { return one.has_old_hooks; });
    if (outdated) {
      warn("old-hooks", "{}: some code was built with an older callcap, and {} lost; rebuild it",
           *outdated, counted(lost_calls, "call"));
    }
    if (limit != Limit::kNone || (lost_calls != 0 && !outdated)) {
      warn("limit-reached",
           "{}: {} under [other paths] and {} lost, so totals and callers are lower bounds; {}",
           limit_cause(limit), counted(calls_under_other_paths(), "call"), format_count(lost_calls),
           limit_remedy(limit));
    }
    if (subject([](const Process& one) { return one.has_folds; })) {
      profile_.notes.push_back(
          {"folded",
           fmt::format("[folded recursion] has each function of a large recursion once; {}",
                       profile_.has_times() && profile_.has_counts
                           ? "--view flat has their whole times"
                           : "totals marked ~ are too low")});
    }
    if (subject([](const Process& one) { return one.shares_recursive_paths; })) {
      profile_.notes.push_back(
          {"shared-recursion",
           "a recursion had too many paths, so some recursive rows stand for several, and totals "
           "inside it are rough"});
    }
    if (subject([](const Process& one) { return one.has_untested_switches; })) {
      profile_.notes.push_back(
          {"unexpected-fibers",
           "fibers switched where callcap did not expect it, so the run was slower, and time just "
           "after a switch counts for the fiber that was left; mark the functions that call the "
           "fiber library CALLCAP_KEEP"});
    }
    if (lost_marks != 0) {
      warn("lost-marks", "{} lost: a process keeps its first {}, while memory lasts; set fewer",
           counted(lost_marks, "mark"), format_count(kMaxMarks));
    }
    if (run_.processes_past_max_size != 0) {
      warn("lost-processes", "{} lost: {}; {}", counted(run_.processes_past_max_size, "process"),
           limit_cause(Limit::kMaxSize), limit_remedy(Limit::kMaxSize));
    }
    if (const uint64_t lost = run_.processes_without_file; lost != 0) {
      warn(
          "processes-without-file",
          "{} lost for want of a file; check the disk and `ulimit -f`, and if the program changes "
          "its user or root directory, start it as that user or inside that root; a seccomp filter "
          "must let it open files",
          counted(lost, "process"));
    }
  }

  void about_line_counters() {
    if (const auto who = subject([](const Process& one) { return one.has_impossible_counts; }))
      warn("damaged-line-counter",
           "{}: a line counter is damaged, so some lines and work are missing; record again", *who);
    if (const auto who = subject([](const Process& one) { return one.shares_block_counters; })) {
      warn("moved-fibers",
           "{}: fibers moved between threads, so line counts and work may be off; keep each fiber "
           "on one thread to have them exact",
           *who);
    }
  }

  void about_threads() {
    if (!profile_.has_mixed_threads) return;
    warn("mixed-threads",
         "some threads share a tree with others of another name or id, since a process keeps only "
         "its first 256 finished threads apart; tell them apart by their first function, with "
         "--focus");
  }

  void about_precision() {
    const auto others = profile_.warnings.size();
    const uint64_t total = profile_.sum_over_threads(&Thread::total_ns);
    const uint64_t spent = profile_.spent_ns();
    const uint64_t hooks = profile_.sum_over_threads(&Thread::hook_ns);
    // The header always gives their share. Below this, nothing needs to be done about it.
    if (hooks > kTimeWorthAWarningNs && hooks > spent / 3) {
      warn("costly-hooks", "hooks took about {:.0f}% of the time, so small times are rough; {}",
           std::min(100 * static_cast<double>(hooks) / static_cast<double>(spent), 100.0),
           profile_.processes.front().mode == Mode::kExact ? "mode adaptive costs less"
                                                           : "see `callcap suggest`");
    }
    const uint64_t samples = profile_.sum_over_threads(&Thread::samples);
    const uint64_t sampled = profile_.sum_over_threads(&Thread::sampled_ns);
    if (profile_.has_states && samples < kEnoughSamples && sampled > kTimeWorthAWarningNs &&
        sampled > total / 10) {
      warn("few-samples", "times marked ~ rest on only {}; {}", counted(samples, "sample"),
           profile_.has_counts ? "run longer, or record with --mode exact"
                               : "choose a longer range, or record with --frequency");
    }
    if (const uint64_t unknown = profile_.sum_over_threads(&Thread::unknown_ns);
        profile_.has_states && unknown > kShortestUnknownNs && unknown > total / 20) {
      warn("unknown-states",
           "for {} of {} nobody saw whether a thread ran or waited, so that is in neither cpu nor "
           "wait; start the program under `callcap record`, as a user who may read its /proc, and "
           "leave the sampler a processor",
           format_time(static_cast<double>(unknown)), format_time(static_cast<double>(total)));
    }
    if (const auto who = subject([](const Process& one) { return one.lost_its_sampler; })) {
      warn("sampler-killed",
           "{}: the sampler was killed, so sampled times follow the earlier part of the run; "
           "counts are exact",
           *who);
    }
    const auto timeless = subject([](const Process& one) { return one.mode == Mode::kCounts; });
    if (timeless && profile_.has_times()) {
      warn("mixed-modes", "{} ran in mode counts, which adds no time; record all in one mode",
           *timeless);
    }
    for (Warning& one : std::span(profile_.warnings).subspan(others)) one.is_about_times = true;
  }

 private:
  template <class... Arguments>
  void warn(const char* id, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    profile_.warnings.push_back({id, fmt::format(text, std::forward<Arguments>(arguments)...)});
  }

  // Names the processes that something holds for, if there are any.
  template <class Predicate>
  [[nodiscard]] std::optional<std::string> subject(Predicate holds) const {
    const auto count = static_cast<uint64_t>(std::ranges::count_if(profile_.processes, holds));
    if (count == 0) return std::nullopt;
    if (profile_.processes.size() == 1) return profile_.processes.front().label();
    return fmt::format("{} of {}", format_count(count),
                       counted(profile_.processes.size(), "process"));
  }

  [[nodiscard]] uint64_t calls_under_other_paths() const {
    uint64_t calls = 0;
    for (const Profile::Group& group : profile_.groups) {
      std::vector<bool> is_under(group.tree.size());
      for (PathIndex index = 1; index < group.tree.size(); ++index) {
        const PathIndex parent = group.tree[index].parent;
        is_under[index] =
            parent != CallTree::kRoot &&
            (is_under[parent] || group.tree[parent].function == FunctionTable::kOtherPaths);
        calls += is_under[index] ? group.tree[index].values.calls : 0;
      }
    }
    return calls;
  }

  const RunFacts& run_;
  Profile& profile_;
};

}  // namespace

void add_warnings(Profile& profile) {
  Warnings warnings(profile);
  warnings.about_endings();
  warnings.about_waiting();
  warnings.about_emptiness();
  warnings.about_losses();
  warnings.about_line_counters();
  warnings.about_threads();
  warnings.about_precision();
  add_collector_warnings(profile);
  if (const std::string missing = profile.describe_missing_work();
      !missing.empty() && profile.has_counts && profile.has(Metric::kWork))
    profile.notes.push_back({"missing-work", missing});
}

}  // namespace callcap::analysis
