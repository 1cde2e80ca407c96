#include "tools/model/profile.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap {

const Process& Profile::last_program_of(const Process& process) const {
  return *std::find_if(processes.rbegin(), processes.rend(),
                       [&](const Process& one) { return one.identity() == process.identity(); });
}

std::string Process::label() const {
  if (!rank) return name.empty() ? program : name;
  return name.empty() ? fmt::format("rank {}", *rank) : fmt::format("{} (rank {})", name, *rank);
}

void Profile::sort_groups() {
  std::vector<std::tuple<uint64_t, uint64_t, std::string, size_t>> order;
  for (size_t index = 0; index < groups.size(); ++index) {
    uint64_t busy_ns = 0;
    uint64_t calls = 0;
    for (PathIndex path = 1; groups.size() > 1 && path < groups[index].tree.size(); ++path) {
      const Values& values = groups[index].tree[path].values;
      busy_ns += values.self_ns - std::min(values.self_ns, wait_in(values.extras));
      calls += values.calls;
    }
    order.emplace_back(~busy_ns, ~calls, groups[index].label, index);
  }
  std::ranges::sort(order);
  std::vector<ThreadGroup> sorted;
  sorted.reserve(groups.size());
  for (const auto& key : order) sorted.push_back(std::move(groups[std::get<3>(key)]));
  groups = std::move(sorted);
}

bool Profile::has_times() const {
  return std::ranges::any_of(processes,
                             [](const Process& one) { return one.mode != Mode::kCounts; });
}

bool Profile::has_option(ProfFlags option) const {
  return std::ranges::any_of(processes,
                             [&](const Process& one) { return (one.prof & option) != 0; });
}

bool Profile::has_longest() const {
  return std::ranges::all_of(processes,
                             [](const Process& one) { return one.mode != Mode::kCounts; });
}

bool Profile::mostly_waits() const {
  return has_cpu() && sum_over_threads(&Thread::cpu_ns) < sum_over_threads(&Thread::total_ns) / 2;
}

Metric Profile::main_metric() const {
  // A brief run may seem to have done nothing but wait, and would then have no rows.
  const bool has_run = sum_over_threads(&Thread::cpu_ns) != 0;
  if (has_times()) return has_run && mostly_waits() ? Metric::cpu() : Metric::time();
  return has_metric("work") ? metric_named("work") : Metric::calls();
}

bool Profile::has_metric(std::string_view wanted) const {
  return std::ranges::count(extra_metrics, wanted, &Metric::name) != 0;
}

uint64_t Profile::wait_in(const Extras& extras) const {
  const auto wait = std::ranges::find(extra_metrics, "wait", &Metric::name);
  return wait != extra_metrics.end()
             ? static_cast<uint64_t>(std::max<int64_t>(extras[wait->extra], 0))
             : 0;
}

std::string Profile::describe_missing_work() const {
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

bool Profile::has_cpu() const {
  return has_metric("wait") && std::ranges::any_of(processes, &Process::has_kernel_accounts);
}

std::vector<Metric> Profile::metrics() const {
  std::vector<Metric> all;
  if (has_times()) all.push_back(Metric::time());
  if (has_counts || all.empty()) all.push_back(Metric::calls());
  all.insert(all.end(), extra_metrics.begin(), extra_metrics.end());
  if (has_cpu()) all.push_back(Metric::cpu());
  return all;
}

Metric Profile::metric_named(std::string_view wanted) const {
  const std::string word = lowercase(trimmed(wanted));
  const std::vector<Metric> all = metrics();
  auto found = std::ranges::find(all, wanted, &Metric::name);
  if (found == all.end()) {
    found = std::ranges::find(all, word, [](const Metric& one) { return lowercase(one.name); });
  }
  if (found != all.end()) return *found;
  if ((word == "allocs" || word == "bytes" || word == "live") &&
      has_option(word == "live" ? kProfGc : kProfAlloc)) {
    throw Failure(
        "this recording has no metric '{}', because its allocations could not be seen; `callcap "
        "report` says why",
        word);
  }
  if (const char* remedy = how_to_record(word)) {
    throw Failure("this recording has no metric '{}'; {}", word, remedy);
  }
  std::vector<std::string> known;
  std::ranges::transform(all, std::back_inserter(known), &Metric::name);
  throw Failure("unknown metric '{}'; this recording has {}", wanted, fmt::join(known, ", "));
}

CallTree Profile::summed_tree() const {
  CallTree sum;
  for (const ThreadGroup& group : groups) sum.add(group.tree);
  return sum;
}

int64_t Profile::run_start_ns() const {
  return std::ranges::min_element(processes, {}, &Process::run_start_ns)->run_start_ns;
}

int64_t Profile::start_ns() const {
  return std::ranges::min_element(processes, {}, &Process::start_ns)->start_ns;
}

int64_t Profile::end_ns() const {
  return std::ranges::max_element(processes, {}, &Process::end_ns)->end_ns;
}

uint64_t Profile::sum_over_threads(uint64_t Thread::* field) const {
  uint64_t sum = 0;
  for (const Thread& thread : threads) sum += thread.*field;
  return sum;
}

uint64_t Profile::thread_count(const ThreadGroup& group) const {
  uint64_t count = 0;
  for (const uint32_t thread : group.threads) count += threads[thread].threads;
  return count;
}

}  // namespace callcap
