#include "tools/model/headline.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

void add_states(Row& row, const Thread& thread, const Cost& all, bool shows_unknown) {
  const uint64_t blocked = std::min(all.wait_ns, all.ns);
  const uint64_t cpu = std::min(all.cpu_ns, all.ns - blocked);
  const auto queued = static_cast<uint64_t>(
      static_cast<double>(all.ns - blocked - cpu) * static_cast<double>(thread.queued_ns + 1) /
      static_cast<double>(thread.queued_ns + thread.unknown_ns + 1));
  row.amount({"cpu", "running_ns"}, cpu, Unit::kTime)
      .amount({"user", ""}, thread.user_ns, Unit::kTime)
      .amount({"system", ""}, thread.system_ns, Unit::kTime);
  row.amount({"waiting", "blocked_ns"}, blocked, Unit::kTime)
      .amount({"queued", "queued_ns"}, queued, Unit::kTime);
  if (shows_unknown) row.amount({"unknown", ""}, all.ns - blocked - cpu - queued, Unit::kTime);
}

}  // namespace

void print_threads(const Context& context) {
  const Query& query = context.query;
  const Metric metric =
      SortKey::named(context.options.pruning.sort, query, SortKey::Scope::kTotal).metric;
  std::vector<const Thread*> threads;
  double whole = 0;
  for (const Thread& thread : query.threads) {
    if (thread.total)
      whole += static_cast<double>(metric.of(threads.emplace_back(&thread)->total->cost));
  }
  const size_t dropped = keep_largest(threads, context, metric, whole, [&](const Thread* one) {
    return metric.size_of(one->total->cost);
  });
  const bool shows_unknown = std::ranges::any_of(
      threads, [](const Thread* one) { return one->unknown_ns > one->total_ns / 20; });
  Table table(context.page);
  const auto fill = [&](Row& row, const Thread& thread, const ThreadTotal& total) {
    const Cost& all = total.cost;
    const Process& process = query.processes[thread.process];
    const bool has_processes = query.processes.size() > 1;
    if (query.has_times() || row.is_for_scripts()) {
      row.number({has_processes ? "pid" : "", "pid"}, std::to_string(process.pid),
                 std::to_string(process.pid));
      row.number({"tid", "tid"}, std::to_string(thread.tid), std::to_string(thread.tid));
    }
    row.text({has_processes ? "process" : "", "process"}, process.label());
    const bool is_merged = thread.threads > 1 && !row.is_for_scripts();
    row.text({"name", "name"}, is_merged ? fmt::format("{} ({} merged)", thread.name,
                                                       counted(thread.threads, "thread"))
                                         : thread.name);
    row.amount({"", "threads"}, thread.threads, Unit::kCount);
    if (query.has_times()) row.amount({"wall", "wall_ns"}, all.ns, Unit::kTime);
    if (query.has(Metric::kWait)) add_states(row, thread, all, shows_unknown);
    query.has_counts ? row.amount({"calls", "calls"}, all.calls, Unit::kCount)
                     : row.unknown({"", "calls"});
    for (const Metric& extra : query.optional_metrics) {
      if (extra.is_column && extra.id != Metric::kWait)
        row.amount({extra.name, extra.name}, extra.of(all), extra.unit);
    }
    if (!query.has_cpu()) return;
    row.amount({"", "cpu"}, all.cpu_ns, Unit::kTime)
        .amount({"", "user_ns"}, thread.user_ns, Unit::kTime)
        .amount({"", "system_ns"}, thread.system_ns, Unit::kTime);
    row.text({"", "waits_most_in"},
             total.its_wait_ns == 0
                 ? ""
                 : fmt::format("{} {}", context.name_of(total.longest_waiter),
                               format_time(static_cast<double>(total.its_wait_ns))));
  };
  table.declare([&](Row& row) { fill(row, {}, {}); });
  for (const Thread* one : threads) table.add([&](Row& row) { fill(row, *one, *one->total); });
  table.print();
  say_dropped(context, dropped, "thread");
  if (query.has_cpu())
    context.page.say(
        fmt::format("queued is ready to run without a processor; user and system are {}",
                    query.has_counts ? "the kernel's own account" : "split as in the whole run"),
        Tone::kFaint);
}

}  // namespace callcap::views
