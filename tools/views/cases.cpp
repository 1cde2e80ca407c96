// Each test or benchmark, with what one run of it costs.
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {

void print_cases(const Context& context) {
  const Query& query = context.query;
  const Metric metric =
      query.has(Metric::kWork) && context.options.pruning.sort.empty()
          ? Metric(Metric::kWork)
          : SortKey::named(context.options.pruning.sort, query, SortKey::Scope::kTotal).metric;
  const auto in_one_run = [](const FunctionTotal& total, const Metric& which) {
    const int64_t runs = static_cast<int64_t>(total.values.calls);
    return (which.of(total.subtree) - (which.id == Metric::kCalls ? runs : 0)) /
           std::max<int64_t>(runs, 1);
  };
  std::vector<const FunctionTotal*> cases;
  for (const FunctionTotal& total : query.tree().functions()) {
    if (query.functions[total.function].is_case && total.subtree.calls != 0)
      cases.push_back(&total);
  }
  std::ranges::stable_sort(cases, std::greater(),
                           [&](const FunctionTotal* one) { return in_one_run(*one, metric); });
  const size_t dropped = keep_first(cases, context);
  Table table(context.page);
  const auto fill = [&](Row& row, const FunctionTotal& total) {
    row.amount({"runs", "runs"}, total.values.calls, Unit::kCount);
    for (const Metric& one : query.metrics()) {
      if (one.is_column && one.id != Metric::kWait)
        row.amount({one.name + "/run", one.name}, in_one_run(total, one), one.unit);
    }
    row.name({"test or benchmark", "name"}, context.name_of(total.function));
  };
  table.declare([&](Row& row) { fill(row, {}); });
  for (const FunctionTotal* total : cases) table.add([&](Row& row) { fill(row, *total); });
  table.print();
  say_dropped(context, dropped, "row");
}

}  // namespace callcap::views
