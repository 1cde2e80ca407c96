#include "tools/queries/tree.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

void add_numbers(Row& row, const Query& query, const SortKey& key, const FunctionTotal& total,
                 double whole, bool waits) {
  const Values& values = total.values;
  const auto add_percent_after = [&](Metric::Id id) {
    if (key.metric.id == id) add_share(row, key.metric, key.metric.of(values), whole);
  };
  if (query.has_times()) {
    add_times(row, key, false, values, total.subtree);
    if (is_time(key.metric)) add_share(row, key.metric, key.metric.of(values), whole);
    add_times(row, key, true, values, total.subtree);
  }
  add_calls(row, query, values);
  add_percent_after(Metric::kCalls);
  if (query.has_times() && query.has_counts) {
    const Metric metric = is_time(key.metric) ? key.metric : Metric(Metric::kTime);
    row.average({"self/call", ""}, static_cast<double>(metric.of(values)), values.calls,
                Unit::kTime, unsure_mark(metric.is_self_unsure(values)));
  }
  add_longest(row, query, values);
  for (const Metric& metric : query.optional_metrics) {
    if (!metric.is_column || (metric.id == Metric::kWait && !waits)) continue;
    add_extra(row, {metric.name, "self_" + metric.name}, metric, values, metric.of(values),
              metric.is_self_unsure(values));
    add_percent_after(metric.id);
    const bool in_detail = metric == key.metric || metric.id == Metric::kSamples;
    add_extra(row, {in_detail ? "with callees" : "", metric.name}, metric, values,
              metric.of(total.subtree), metric.is_total_unsure(values, total.subtree));
    if (metric.is_counter() && (in_detail || query.optional_metrics.size() <= 2))
      row.average({"per call", ""}, static_cast<double>(metric.of(values)), values.calls,
                  metric.unit);
  }
  add_script_columns(row, query, values, total.subtree);
}

}  // namespace

void print_flat(const Context& context) {
  const Query& query = context.query;
  const SortKey key = SortKey::named(context.options.pruning.sort, query, SortKey::Scope::kSelf);
  Totals totals = query.tree().functions();
  std::erase_if(totals, [&](const FunctionTotal& total) {
    return total.values.is_zero() && query.functions[total.function].is_fold();
  });
  const auto whole = static_cast<double>(key.metric.of(query.tree().total()));

  // Ties go by name, since the order of first calls may differ between runs.
  std::ranges::sort(totals, {}, [&](const FunctionTotal& total) -> const std::string& {
    return context.name_of(total.function);
  });
  const size_t dropped =
      keep_largest(totals, context, key.metric, whole,
                   [&](const FunctionTotal& total) { return key.magnitude(total); });

  const bool waits = context.page.is_for_scripts() || shows_wait(context, key);
  Table table(context.page);
  const auto fill = [&](Row& row, const FunctionTotal& total) {
    add_numbers(row, query, key, total, whole, waits);
    row.name({"function", "function"}, context.name_of(total.function),
             recursion_note(total.values));
    add_place(row, query.functions[total.function]);
  };
  table.declare([&](Row& row) { fill(row, {}); });
  for (const FunctionTotal& total : totals) table.add([&](Row& row) { fill(row, total); });
  table.print();
  say_dropped(context, dropped, "function");
}

}  // namespace callcap::views
