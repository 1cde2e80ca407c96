#include "tools/analysis/profile_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "tools/model/headline.h"

namespace callcap::analysis {
namespace {

constexpr size_t kMostThreadsApart = 64;
constexpr size_t kMostPathsApartByName = 1'000'000;

// A summary keeps only the upper half of these, whose last digits would take most of its room. They
// are always rounded so, or an answer could depend on whether it came from there.
void round_estimates(CallTree& tree) {
  for (const PathIndex path : tree.indexes()) {
    Values& values = tree.values(path);
    for (float* estimate : {&values.doubt.time, &values.doubt.state, &values.hook_ns})
      *estimate = std::bit_cast<float>((std::bit_cast<uint32_t>(*estimate) + 0x8000) & 0xffff0000);
  }
}

}  // namespace

Profile::Group& ProfileBuilder::group_for(const Process& process, const Thread& thread) {
  std::string key = std::to_string(profile_.threads.size());
  if (apart_ == Apart::kKinds) {
    const FunctionIndex start = thread.first_function.value_or(0);
    key = std::to_string(start) + '\0' + thread.name;
    const size_t first = first_groups_.try_emplace(start, profile_.groups.size()).first->second;
    if (paths_ > kMostPathsApartByName) groups_by_key_.try_emplace(key, first);
  } else if (apart_ == Apart::kFirstThreads && profile_.threads.size() >= kMostThreadsApart) {
    key = (process.rank ? "" : process.label()) + '\0' + thread.name;
  }
  const size_t index = groups_by_key_.try_emplace(key, profile_.groups.size()).first->second;
  return index < profile_.groups.size() ? profile_.groups[index] : profile_.groups.emplace_back();
}

void ProfileBuilder::add(ProcessProfile& process) {
  std::vector<std::optional<uint32_t>> indexes(process.threads.size());
  for (size_t index = 0; index < process.threads.size(); ++index) {
    Thread& thread = process.threads[index];
    profile_.has_mixed_threads |= thread.has_mixed_names;
    if (!thread.selected) continue;
    indexes[index] = static_cast<uint32_t>(profile_.threads.size());
    thread.process = static_cast<uint32_t>(profile_.processes.size());
    if (const CallTree& tree = process.trees[index]; !tree.empty()) {
      Profile::Group& group = group_for(process.process, thread);
      paths_ -= group.tree.size();
      group.tree.add(tree);
      paths_ += group.tree.size();
      group.threads.push_back(*indexes[index]);
      thread.total = total_of_thread(tree);
    }
    if (index < process.line_times.size()) {
      for (const auto& [function, times] : process.line_times[index].functions)
        profile_.line_times.add(function, times);
    }
    profile_.threads.push_back(thread);
  }
  profile_.add_events(std::move(process.events), indexes);
  profile_.collected.add(std::move(process.collected), indexes);
  profile_.compilers.merge(process.compilers);
  profile_.compiler_flags.insert(process.compiler_flags.begin(), process.compiler_flags.end());
  profile_.processes.push_back(process.process);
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
  const auto shift_all = [&](auto& events, auto... times) {
    for (auto& event : events) (shift(event.*times, profile_.process_of(event.thread)), ...);
  };
  shift_all(profile_.stalls, &Stall::start_ns);
  shift_all(profile_.collected.log, &LoggedValue::time_ns);
  shift_all(profile_.trace, &TracedCall::start_ns, &TracedCall::end_ns);
  shift_all(profile_.spans, &Span::start_ns, &Span::end_ns);
  for (Process& process : profile_.processes) {
    shift(process.run_start_ns, process);
    shift(process.start_ns, process);
    shift(process.end_ns, process);
  }
}

Profile ProfileBuilder::finish() && {
  profile_.names = name_functions(profile_.functions);
  for (Profile::Group& group : profile_.groups) {
    group.label = label_of(profile_, group);
    round_estimates(group.tree);
  }
  // A call is seen for up to two intervals less than it lasts, and for one less on average.
  constexpr uint64_t kUsualIntervalNs = 1'000'000;
  const uint64_t samples = profile_.sum_over_threads(&Thread::samples);
  profile_.shortest_sure_ns =
      5 * (samples != 0 ? profile_.sum_over_threads(&Thread::sample_weight_ns) / samples
                        : kUsualIntervalNs);
  profile_.has_states = profile_.has(Metric::kWait);
  // With no sampler, a call of any length can escape.
  if (std::ranges::any_of(profile_.threads, [&](const Thread& one) {
        return one.sampled_ns != 0 && one.unknown_ns > one.total_ns / 10;
      }))
    profile_.shortest_sure_ns = UINT64_MAX;
  start_merged_recordings_together();
  std::ranges::stable_sort(profile_.marks, {}, &Mark::time_ns);
  std::ranges::stable_sort(profile_.collected.log, {}, &LoggedValue::time_ns);
  return std::move(profile_);
}

}  // namespace callcap::analysis
