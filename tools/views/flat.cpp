#include "tools/model/function_totals.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

void add_numbers(Row& row, const Profile& profile, const SortKey& key, const FunctionTotal& total,
                 double whole, bool waits) {
  const Values& values = total.values;
  const auto add_percent_after = [&](Metric::Source source, size_t extra = 0) {
    if (key.metric.source != source || key.metric.extra != extra) return;
    add_share(row, key.metric, key.metric.self(values), whole);
  };
  if (profile.has_times()) {
    add_times(row, key, false, values, total.subtree);
    if (is_time(key.metric)) add_share(row, key.metric, key.metric.self(values), whole);
    add_times(row, key, true, values, total.subtree);
  }
  add_calls(row, profile, values);
  add_percent_after(Metric::Source::kCalls);
  if (profile.has_times() && profile.has_counts) {
    const Metric metric = is_time(key.metric) ? key.metric : Metric::time();
    row.average({"self/call", ""}, static_cast<double>(metric.self(values)), values.calls,
                Unit::kTime, unsure_mark(metric.is_self_unsure(values)));
  }
  add_longest(row, profile, values);
  for (const Metric& metric : profile.extra_metrics) {
    if (!metric.is_column || (metric.name == "wait" && !waits)) continue;
    add_extra(row, {metric.name, "self_" + metric.name}, metric, values, metric.self(values),
              metric.is_self_unsure(values));
    add_percent_after(Metric::Source::kExtra, metric.extra);
    const bool in_detail = metric.name == key.metric.name || metric.name == "samples";
    add_extra(row, {in_detail ? "with callees" : "", metric.name}, metric, values,
              metric.total(total.subtree), metric.is_total_unsure(values, total.subtree));
    if (metric.is_counter && (in_detail || profile.extra_metrics.size() <= 2))
      row.average({"per call", ""}, static_cast<double>(metric.self(values)), values.calls,
                  metric.unit);
  }
  add_script_columns(row, profile, values, total.subtree);
}

}  // namespace

void print_flat(const Context& context) {
  const Profile& profile = context.profile;
  const SortKey key = SortKey::named(context.options.pruning.sort, profile, SortKey::Scope::kSelf);
  std::vector<FunctionTotal> totals = total_by_function(profile);
  std::erase_if(totals, [&](const FunctionTotal& total) {
    return !total.present ||
           (total.values.is_zero() && profile.functions[total.function].is_fold());
  });
  double whole = 0;
  for (const FunctionTotal& total : totals)
    whole += static_cast<double>(key.metric.self(total.values));

  // Ties go by name, since the order of first calls may differ between runs.
  std::ranges::sort(totals, {}, [&](const FunctionTotal& total) -> const std::string& {
    return context.name_of(total.function);
  });
  const size_t dropped = keep_largest(
      totals, context, key.metric, whole,
      [&](const FunctionTotal& total) { return key.magnitude(total.values, total.subtree); });

  const bool waits = context.page.is_for_scripts() || shows_wait(context, key);
  Table table(context.page);
  const auto fill = [&](Row& row, const FunctionTotal& total) {
    add_numbers(row, profile, key, total, whole, waits);
    row.name({"function", "function"}, context.name_of(total.function),
             recursion_note(total.values));
  };
  table.declare([&](Row& row) { fill(row, {}); });
  for (const FunctionTotal& total : totals) table.add([&](Row& row) { fill(row, total); });
  table.print();
  say_dropped(context, dropped, "function");
}

}  // namespace callcap::views
