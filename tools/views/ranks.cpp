#include <numeric>

#include "tools/views/ranking.h"
#include "tools/views/table.h"
#include "tools/views/views.h"

namespace callcap::views {

void print_ranks(const Context& context) {
  const Spread& spread = context.query.spread;
  const Metric& metric = spread.key.metric;
  std::vector<FunctionIndex> functions(spread.functions.size());
  std::iota(functions.begin(), functions.end(), 0);
  std::erase_if(functions, [&](FunctionIndex one) { return spread.functions[one].processes == 0; });
  const size_t dropped =
      keep_largest(functions, context, metric, static_cast<double>(spread.whole.largest),
                   [&](FunctionIndex one) {
                     return std::abs(static_cast<double>(spread.functions[one].largest));
                   });

  Table table(context.page);
  const auto fill = [&](Row& row, const Spread::Range& range, std::string_view largest_in,
                        std::string_view name) {
    row.amount({"smallest", "smallest"}, spread.smallest(range), metric.unit);
    row.average({"mean", "mean"}, range.sum, spread.labels.size(), metric.unit);
    row.amount({"largest", "largest"}, range.largest, metric.unit);
    row.text({metric.unit == Unit::kTime ? "slowest" : "most in", "largest_in"}, largest_in);
    row.name({"function", "function"}, name);
  };
  table.declare([&](Row& row) { fill(row, {}, "", ""); });
  if (spread.labels.empty()) return;
  for (const FunctionIndex function : functions) {
    const Spread::Range& range = spread.functions[function];
    table.add([&](Row& row) {
      fill(row, range, spread.labels[range.largest_in], context.name_of(function));
    });
  }
  constexpr const char* kScopes[] = {"total ", "self ", "longest ", "percentile of "};
  context.page.say(fmt::format(
      "{}{} in each of {}; overall, {} has the most: {}",
      metric.id == Metric::kCalls ? "" : kScopes[static_cast<size_t>(spread.key.scope)],
      metric.name, counted(spread.labels.size(), "process"), spread.labels[spread.whole.largest_in],
      format_amount(static_cast<double>(spread.whole.largest), metric.unit)));
  table.print();
  say_dropped(context, dropped, "function");
}

}  // namespace callcap::views
