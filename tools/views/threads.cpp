#include "model/summary.h"
#include "views/columns.h"
#include "views/ranking.h"
#include "views/views.h"

namespace callcap::views {
namespace {

struct ThreadRow {
  const ThreadGroup* group = nullptr;
  Subtree all;
};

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
  const auto fill = [&](Row& row, const Thread& thread, const Subtree& all) {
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
    row.amount({"calls", "calls"}, all.calls, Unit::kCount);
    for (const Metric& extra : profile.extra_metrics)
      row.amount({extra.is_column ? extra.name : "", extra.name}, extra.total(all), extra.unit);
  };
  table.declare([&](Row& row) { fill(row, {}, {}); });
  for (const ThreadRow& one : rows) {
    table.add([&](Row& row) { fill(row, profile.threads[one.group->threads.front()], one.all); });
  }
  table.print();
  say_dropped(context, dropped, "thread");
}

}  // namespace callcap::views
