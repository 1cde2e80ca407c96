#include "tools/model/summary.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

struct ThreadRow {
  const ThreadGroup* group = nullptr;
  Subtree all;
};

void add_states(Row& row, const Thread& thread, const Subtree& all, const Profile& profile) {
  const uint64_t blocked = std::min(profile.wait_in(all.extras), all.total_ns);
  const uint64_t cpu = std::min(all.cpu_ns, all.total_ns - blocked);
  const uint64_t queued = all.total_ns - blocked - cpu;
  row.amount({"cpu", "running_ns"}, cpu, Unit::kTime)
      .amount({"user", ""}, thread.user_ns, Unit::kTime)
      .amount({"system", ""}, thread.system_ns, Unit::kTime);
  row.amount({"waiting", "blocked_ns"}, blocked, Unit::kTime)
      .amount({"queued", "queued_ns"}, queued, Unit::kTime);
}

std::string longest_wait_in(const CallTree& tree, const Context& context) {
  std::map<FunctionIndex, uint64_t> waits;
  for (PathIndex path = 1; path < tree.size(); ++path)
    waits[tree[path].function] += context.profile.wait_in(tree[path].values.extras);
  const auto most = std::ranges::max_element(waits, {}, [](const auto& one) { return one.second; });
  if (most == waits.end() || most->second == 0) return "";
  return fmt::format("{} {}", context.name_of(most->first),
                     format_time(static_cast<double>(most->second)));
}

}  // namespace

void print_threads(const Context& context) {
  const Profile& profile = context.profile;
  const Metric metric =
      SortKey::named(context.options.pruning.sort, profile, SortKey::Scope::kTotal).metric;
  std::vector<ThreadRow> rows;
  double whole = 0;
  for (const ThreadGroup& group : profile.groups) {
    rows.push_back({&group, sum_subtrees(group.tree).front()});
    whole += static_cast<double>(metric.total(rows.back().all));
  }
  const size_t dropped = keep_largest(rows, context, metric, whole, [&](const ThreadRow& row) {
    return std::abs(static_cast<double>(metric.total(row.all)));
  });

  Table table(context.page);
  const auto fill = [&](Row& row, const Thread& thread, const Subtree& all, const CallTree& tree) {
    const Process& process = profile.processes[thread.process];
    const bool has_processes = profile.processes.size() > 1;
    if (profile.has_times() || row.is_for_scripts()) {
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
    if (profile.has_times()) row.amount({"wall", "wall_ns"}, all.total_ns, Unit::kTime);
    if (profile.has_metric("wait")) add_states(row, thread, all, profile);
    profile.has_counts ? row.amount({"calls", "calls"}, all.calls, Unit::kCount)
                       : row.unknown({"", "calls"});
    for (const Metric& extra : profile.extra_metrics) {
      if (extra.is_column && extra.name != "wait")
        row.amount({extra.name, extra.name}, extra.total(all), extra.unit);
    }
    if (!profile.has_cpu()) return;
    row.amount({"", "cpu"}, all.cpu_ns, Unit::kTime)
        .amount({"", "user_ns"}, thread.user_ns, Unit::kTime)
        .amount({"", "system_ns"}, thread.system_ns, Unit::kTime);
    row.text({"", "waits_most_in"}, longest_wait_in(tree, context));
  };
  table.declare([&](Row& row) { fill(row, {}, {}, {}); });
  for (const ThreadRow& one : rows) {
    table.add([&](Row& row) {
      fill(row, profile.threads[one.group->threads.front()], one.all, one.group->tree);
    });
  }
  table.print();
  say_dropped(context, dropped, "thread");
  if (profile.has_cpu())
    context.page.say(
        fmt::format("queued is ready to run without a processor; user and system are {}",
                    profile.has_counts ? "the kernel's own account" : "split as in the whole run"),
        Tone::kFaint);
}

}  // namespace callcap::views
