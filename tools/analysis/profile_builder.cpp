#include "tools/analysis/profile_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace callcap::analysis {
namespace {

constexpr size_t kMostNamesInLabel = 6;
constexpr size_t kMostThreadsApart = 64;

// Names that differ only in a number at their end become "worker-*".
std::string label_of(const ThreadGroup& group, const Profile& profile) {
  std::map<std::string, std::set<std::string>> by_stem;
  for (const uint32_t thread : group.threads) {
    const std::string& name = profile.threads[thread].name;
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

}  // namespace

std::string ProfileBuilder::group_key(const Process& process, const Thread& thread) const {
  if (grouping_ == Grouping::kAllInOne) return "";
  if (grouping_ == Grouping::kByFirstFunction)
    return std::to_string(thread.first_function.value_or(0));
  if (grouping_ == Grouping::kByThreadName) return thread.name;
  const bool apart =
      grouping_ == Grouping::kEachThread || profile_.threads.size() < kMostThreadsApart;
  return apart ? std::to_string(profile_.threads.size())
               : (process.rank ? "" : process.label()) + '\0' + thread.name;
}

void ProfileBuilder::add(ProcessProfile process) {
  std::vector<std::optional<uint32_t>> indexes(process.threads.size());
  for (size_t index = 0; index < process.threads.size(); ++index) {
    Thread& thread = process.threads[index];
    profile_.has_mixed_threads |= thread.has_mixed_names;
    if (!thread.selected) continue;
    indexes[index] = static_cast<uint32_t>(profile_.threads.size());
    thread.process = static_cast<uint32_t>(profile_.processes.size());
    if (!process.trees[index].empty()) {
      const auto [entry, is_new] =
          group_indexes_.try_emplace(group_key(process.process, thread), profile_.groups.size());
      if (is_new) profile_.groups.emplace_back();
      profile_.groups[entry->second].tree.add(std::exchange(process.trees[index], {}));
      profile_.groups[entry->second].threads.push_back(*indexes[index]);
    }
    profile_.threads.push_back(thread);
  }
  for (Mark& mark : process.marks) {
    if (!process.threads[mark.thread].selected) continue;
    mark.thread = *indexes[mark.thread];
    profile_.marks.push_back(std::move(mark));
  }
  for (Stall& stall : process.stalls) {
    if (!indexes[stall.thread]) continue;
    stall.thread = *indexes[stall.thread];
    profile_.stalls.push_back(std::move(stall));
  }
  const std::vector<PathIndex> places = profile_.timeline.paths.add(process.timeline.paths);
  for (Span span : process.timeline.spans) {
    if (!indexes[span.thread]) continue;
    span.thread = *indexes[span.thread];
    span.path = places[span.path];
    profile_.timeline.spans.push_back(span);
  }
  profile_.collected.add(std::move(process.collected), indexes);
  profile_.compilers.merge(process.compilers);
  profile_.compiler_flags.merge(process.compiler_flags);
  profile_.processes.push_back(std::move(process.process));
}

// Different machines' clocks have nothing in common.
void ProfileBuilder::start_merged_recordings_together() {
  std::map<uint64_t, int64_t> starts;
  for (const Process& process : profile_.processes)
    starts.try_emplace(process.recording_id, process.run_start_ns);
  const int64_t first_start = profile_.processes.front().run_start_ns;
  for (const auto& [id, start] : starts) profile_.clock_shifts[id] = first_start - start;
  const auto shift = [&](int64_t& time, const auto& owner) {
    __builtin_add_overflow(time, profile_.clock_shifts[owner.recording_id], &time);
  };
  for (Mark& mark : profile_.marks) shift(mark.time_ns, mark);
  for (Stall& stall : profile_.stalls)
    shift(stall.start_ns, profile_.processes[profile_.threads[stall.thread].process]);
  for (LoggedValue& entry : profile_.collected.log)
    shift(entry.time_ns, profile_.processes[profile_.threads[entry.thread].process]);
  for (TracedCall& call : profile_.collected.trace) {
    for (int64_t* time : {&call.start_ns, &call.end_ns})
      shift(*time, profile_.processes[profile_.threads[call.thread].process]);
  }
  for (Span& span : profile_.timeline.spans) {
    for (int64_t* time : {&span.start_ns, &span.end_ns})
      shift(*time, profile_.processes[profile_.threads[span.thread].process]);
  }
  for (Process& process : profile_.processes) {
    shift(process.run_start_ns, process);
    shift(process.start_ns, process);
    shift(process.end_ns, process);
  }
}

Profile ProfileBuilder::finish() && {
  profile_.names = name_functions(profile_.functions);
  for (ThreadGroup& group : profile_.groups) group.label = label_of(group, profile_);
  profile_.sort_groups();
  // A call is seen for up to two intervals less than it lasts, and for one less on average.
  constexpr uint64_t kUsualIntervalNs = 1'000'000;
  const uint64_t samples = profile_.sum_over_threads(&Thread::samples);
  profile_.shortest_sure_ns =
      5 * (samples != 0 ? profile_.sum_over_threads(&Thread::sample_weight_ns) / samples
                        : kUsualIntervalNs);
  start_merged_recordings_together();
  std::ranges::stable_sort(profile_.marks, {}, &Mark::time_ns);
  std::ranges::stable_sort(profile_.collected.log, {}, &LoggedValue::time_ns);
  return std::move(profile_);
}

}  // namespace callcap::analysis
