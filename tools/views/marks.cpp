#include <numeric>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

// A mark's time is whatever the program gave, so the difference may not fit.
int64_t difference(int64_t later, int64_t earlier) {
  int64_t result = 0;
  if (!__builtin_sub_overflow(later, earlier, &result)) return result;
  return later < earlier ? INT64_MIN : INT64_MAX;
}

std::string describe_busiest(const Phase& phase, const Query& query) {
  const Metric metric = query.metrics().front();
  if (metric.of(phase.its_cost) <= 0) return "";
  return fmt::format("{} {:.0f}%", query.names[phase.busiest].brief,
                     100 * metric.size_of(phase.its_cost) / metric.size_of(phase.whole));
}

}  // namespace

void print_marks(const Context& context) {
  const Query& query = context.query;

  const int64_t end = query.end_ns();
  Table table(context.page);
  const auto fill = [&](Row& row, const Mark& mark, int64_t next_ns, const Thread& thread,
                        size_t index) {
    const Process& process = query.processes[thread.process];
    if (query.has_times()) {
      add_moment(row, query, mark.time_ns, 3);
      constexpr Row::Column kToNext{"to next", "to_next_ns"};
      next_ns < mark.time_ns ? row.unknown(kToNext)
                             : row.amount(kToNext, difference(next_ns, mark.time_ns), Unit::kTime);
      row.number({"", "pid"}, "", fmt::to_string(process.pid));
      row.number({"", "tid"}, "", fmt::to_string(mark.tid));
    }
    if (query.processes.size() > 1) row.text({"process", ""}, process.label());
    row.text({"thread", "thread"}, mark.is_from_outside ? "(outside)" : thread.name);
    row.number({"mark", "mark"}, fmt::to_string(mark.marker), fmt::to_string(mark.marker));
    row.text({"comment", "comment"}, mark.comment);
    if (query.phases.empty() && !row.is_for_scripts()) return;
    const auto phase = query.phases.find(index);
    const bool is_known = phase != query.phases.end();
    is_known ? row.amount({"calls", "calls"}, phase->second.whole.calls, Unit::kCount)
             : row.unknown({"calls", "calls"});
    row.text({query.has_times() ? "most self time until the next" : "most calls until the next",
              "busiest"},
             is_known ? describe_busiest(phase->second, query) : "");
  };
  table.declare([&](Row& row) { fill(row, {}, 0, {}, 0); });

  std::vector<size_t> shown(query.marks.size());
  std::iota(shown.begin(), shown.end(), 0);
  const size_t dropped = keep_first(shown, context);
  for (const size_t index : shown) {
    const Mark& mark = query.marks[index];
    const int64_t next = index + 1 < query.marks.size() ? query.marks[index + 1].time_ns : end;
    table.add([&](Row& row) { fill(row, mark, next, query.threads[mark.thread], index); });
  }
  table.print();
  say_dropped(context, dropped, "mark");
  if (query.marks.empty())
    context.page.say("no marks; set them with MarkCAP or CommentMarkProfile");
}

}  // namespace callcap::views
