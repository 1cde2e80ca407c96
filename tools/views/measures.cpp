#include <numeric>

#include "common/support/failure.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kLogRowsShown = 10;

void print_log(const Context& context) {
  const Query& query = context.query;
  const std::vector<LoggedValue>& log = query.collected.log;
  if (log.empty() || context.page.is_for_scripts()) return;
  const size_t wanted =
      context.options.pruning.limit != 0 ? context.options.pruning.limit : kLogRowsShown;
  const size_t shown = context.options.pruning.all ? log.size() : std::min(log.size(), wanted);
  context.page.say(fmt::format("the last {} of the log's {}:", format_count(shown),
                               counted(log.size(), "line")));
  Table table(context.page);
  for (const LoggedValue& entry : std::span(log).last(shown)) {
    const Measure* measure = entry.measure ? &query.collected.measures[*entry.measure] : nullptr;
    table.add([&](Row& row) {
      add_moment(row, query, entry.time_ns, 6);
      row.number({"tid", ""}, std::to_string(entry.tid), "").text({"type", ""}, entry.type_name());
      entry.value&& measure != nullptr ? row.number({"value", ""}, measure->shown(*entry.value), "")
                                       : row.unknown({"value", ""});
      row.text({"name", ""}, measure != nullptr ? measure->name : "(all)");
    });
  }
  table.print();
}

}  // namespace

void print_measures(const Context& context) {
  const std::vector<Measure>& measures = context.query.collected.measures;
  Table table(context.page);
  const auto fill = [&](Row& row, const Measure& measure) {
    const Statistics& statistics = measure.statistics;
    const auto add = [&](const char* title, uint64_t samples_needed, auto value_of) {
      if (statistics.samples < samples_needed) return row.unknown({title, title}), void();
      row.number({title, title}, measure.shown(value_of()), fmt::to_string(value_of()));
    };
    row.amount({"count", "count"}, statistics.count, Unit::kCount);
    add("mean", 1, [&] { return mean_of(statistics); });
    add("deviation", 2, [&] { return standard_deviation_of(statistics); });
    add("smallest", 1, [&] { return statistics.smallest; });
    add("largest", 1, [&] { return statistics.largest; });
    add("sum", 1, [&] { return statistics.sum; });
    row.text({"", "unit"}, measure.unit)
        .text({"", "source"}, measure.source_name())
        .text({"", "description"}, measure.description);
    const bool with_description = !row.is_for_scripts() && !measure.description.empty();
    row.text(
        {"name", "name"},
        with_description ? fmt::format("{} ({})", measure.name, measure.description) : measure.name,
        "", "  ");
  };
  table.declare([&](Row& row) { fill(row, {}); });
  std::vector<size_t> shown(measures.size());
  std::iota(shown.begin(), shown.end(), 0);
  const size_t dropped = keep_first(shown, context);
  for (const size_t index : shown) table.add([&](Row& row) { fill(row, measures[index]); });
  table.print();
  say_dropped(context, dropped, "measure");
  if (measures.empty())
    context.page.say(
        "no measures; they come from measure.h, callcap/api_stats.hpp, and perflog.h with "
        "PERF_OUTPUT=1");
  print_log(context);
}

}  // namespace callcap::views
