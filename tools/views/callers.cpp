#include <fmt/format.h>

#include "tools/queries/callers.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/tree_lines.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

void add_numbers(Row& row, const Query& query, const OutlineLine& line, const SortKey& key,
                 double whole) {
  std::vector<Metric> metrics = query.metrics();
  std::erase_if(metrics, [&](const Metric& metric) {
    return !metric.is_column ||
           ((metric.id == Metric::kWait || metric.id == Metric::kCpu) && key.metric != metric);
  });
  std::ranges::stable_partition(metrics,
                                [&](const Metric& metric) { return metric == key.metric; });
  for (const Metric& metric : metrics) {
    const bool is_time = metric.id == Metric::kTime;
    const std::string title = is_time ? (is_without_callees(key) ? "self" : "total") : metric.name;
    const bool is_unknown =
        metric.id == Metric::kCalls && line.values.is_library && line.subtree.calls == 0;
    is_unknown
        ? row.unknown({title, title})
        : row.amount({title, is_time ? title + "_ns" : title}, metric.of(line.subtree), metric.unit,
                     unsure_mark(metric.id != Metric::kCalls &&
                                 metric.is_total_unsure(line.values, line.subtree)));
    if (&metric == metrics.data()) row.percent(static_cast<double>(metric.of(line.subtree)), whole);
  }
}

}  // namespace

void print_callers(const Context& context) {
  const Query& query = context.query;
  const SortKey key = key_for_callers(context.options.pruning.sort, query);
  const RankedTree ranked(query.callers, {key.metric});
  const OutlineRules rules = rules_for(ranked, context, context.options.screen_lines, true);

  Table table(context.page);
  const auto fill = [&](Row& row, const OutlineLine& line, const std::string& text) {
    add_numbers(row, query, line, key, ranked.whole());
    row.text({"", "function_and_callers"}, text);
    if (!row.is_for_scripts())
      add_line(row, {"function, then its callers", ""}, "", line, ranked, rules, context);
  };
  table.declare([&](Row& row) { fill(row, {}, ""); });
  if (context.page.is_for_scripts()) {
    for_each_path_line(ranked, rules, context, [&](const OutlineLine& line, std::string_view path) {
      table.add([&](Row& row) { fill(row, line, std::string(path)); });
    });
    return;
  }
  outline_tree(ranked, rules,
               [&](const OutlineLine& line) { table.add([&](Row& row) { fill(row, line, ""); }); });
  table.print();
  if (context.options.call_sites)
    context.page.say("(a line's calls are exact; its costs are split by them)", Tone::kFaint);
  if (query.focus.empty() && context.prunes_by_default()) {
    context.page.say("(the largest functions; choose others with --focus)", Tone::kFaint);
  }
}

}  // namespace callcap::views
