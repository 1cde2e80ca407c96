#include "tools/model/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap {

bool Vocabulary::has(Metric::Id metric) const {
  return std::ranges::count(optional_metrics, metric, &Metric::id) != 0;
}

Metric::Id Vocabulary::add(Metric metric) {
  const auto known = std::ranges::find(optional_metrics, metric.name, &Metric::name);
  if (known != optional_metrics.end()) return known->id;
  if (metric.is_counter()) {
    metric.id = static_cast<Metric::Id>(
        Metric::kFirstCounter + std::ranges::count_if(optional_metrics, &Metric::is_counter));
  }
  return optional_metrics.emplace_back(std::move(metric)).id;
}

bool Facts::has_cpu() const {
  return has(Metric::kWait) && std::ranges::any_of(processes, &Process::has_kernel_accounts);
}

std::vector<Metric> Facts::metrics() const {
  std::vector<Metric> all;
  if (has_times()) all.emplace_back(Metric::kTime);
  if (has_counts || all.empty()) all.emplace_back(Metric::kCalls);
  all.insert(all.end(), optional_metrics.begin(), optional_metrics.end());
  if (has_cpu()) all.emplace_back(Metric::kCpu);
  return all;
}

Metric Facts::main_metric() const {
  if (!has_times()) return Metric(has(Metric::kWork) ? Metric::kWork : Metric::kCalls);
  // A brief run may seem to have done nothing but wait, and would then have no rows.
  const uint64_t cpu_ns = sum_over_threads(&Thread::cpu_ns);
  const bool mostly_waits = cpu_ns != 0 && cpu_ns < sum_over_threads(&Thread::total_ns) / 2;
  return Metric(has_cpu() && mostly_waits ? Metric::kCpu : Metric::kTime);
}

bool Facts::has_cases() const { return std::ranges::any_of(processes, &Process::has_cases); }

Metric Facts::metric_named(std::string_view wanted) const {
  const std::string word = lowercase(trimmed(wanted));
  const std::vector<Metric> all = metrics();
  auto found = std::ranges::find(all, wanted, &Metric::name);
  if (found == all.end())
    found = std::ranges::find(all, word, [](const Metric& one) { return lowercase(one.name); });
  if (found != all.end()) return *found;
  if (const std::optional<Metric> missing = built_in_metric(word)) {
    const Metric::Id id = missing->id;
    if (id >= Metric::kAllocs && id <= Metric::kLiveBlocks &&
        has_option(id >= Metric::kLive ? kProfGc : kProfAlloc)) {
      throw Failure(
          "this recording has no metric '{}', because its allocations could not be seen; `callcap "
          "report` says why",
          word);
    }
    throw Failure("this recording has no metric '{}'; {}", word, how_to_record(id));
  }
  std::vector<std::string> known;
  std::ranges::transform(all, std::back_inserter(known), &Metric::name);
  throw Failure("unknown metric '{}'; this recording has {}", wanted, fmt::join(known, ", "));
}

ThreadTotal total_of_thread(const CallTree& tree) {
  ThreadTotal total;
  std::vector<uint64_t> waits;
  for (const PathIndex index : tree.indexes()) {
    const auto& [parent, function, values] = tree[index];
    total.cost += values;
    if (values.wait_ns == 0) continue;
    if (function >= waits.size()) waits.resize(function + 1);
    waits[function] += values.wait_ns;
    if (waits[function] <= total.its_wait_ns) continue;
    total.its_wait_ns = waits[total.longest_waiter = function];
  }
  return total;
}

}  // namespace callcap
