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

}  // namespace

void print_marks(const Context& context) {
  const Profile& profile = context.profile;

  const int64_t end = profile.end_ns();
  Table table(context.page);
  const auto fill = [&](Row& row, const Mark& mark, int64_t next_ns, const Thread& thread,
                        size_t index) {
    const Process& process = profile.processes[thread.process];
    if (profile.has_times()) {
      add_moment(row, profile, mark.time_ns, 3);
      constexpr Row::Column kToNext{"to next", "to_next_ns"};
      next_ns < mark.time_ns ? row.unknown(kToNext)
                             : row.amount(kToNext, difference(next_ns, mark.time_ns), Unit::kTime);
      row.number({"", "pid"}, "", fmt::to_string(process.pid));
      row.number({"", "tid"}, "", fmt::to_string(mark.tid));
    }
    if (profile.processes.size() > 1) row.text({"process", ""}, process.label());
    row.text({"thread", "thread"}, mark.is_from_outside ? "(outside)" : thread.name);
    row.number({"mark", "mark"}, fmt::to_string(mark.marker), fmt::to_string(mark.marker));
    row.text({"comment", "comment"}, mark.comment);
    if (context.options.phases.empty() && !row.is_for_scripts()) return;
    const auto phase = context.options.phases.find(index);
    const bool is_known = phase != context.options.phases.end();
    is_known ? row.amount({"calls", "calls"}, phase->second.calls, Unit::kCount)
             : row.unknown({"calls", "calls"});
    row.text({profile.has_times() ? "most self time until the next" : "most calls until the next",
              "busiest"},
             is_known ? phase->second.busiest : "");
  };
  table.declare([&](Row& row) { fill(row, {}, 0, {}, 0); });

  std::vector<size_t> shown(profile.marks.size());
  std::iota(shown.begin(), shown.end(), 0);
  const size_t dropped = keep_first(shown, context);
  for (const size_t index : shown) {
    const Mark& mark = profile.marks[index];
    const int64_t next = index + 1 < profile.marks.size() ? profile.marks[index + 1].time_ns : end;
    table.add([&](Row& row) { fill(row, mark, next, profile.threads[mark.thread], index); });
  }
  table.print();
  say_dropped(context, dropped, "mark");
  if (profile.marks.empty())
    context.page.say("no marks; set them with MarkCAP or CommentMarkProfile");
}

}  // namespace callcap::views
