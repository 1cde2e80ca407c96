#include "tools/queries/spread.h"

namespace callcap {

void Spread::Range::add(int64_t value, size_t process) {
  if (processes == 0 || value < smallest) smallest = value;
  if (processes == 0 || value > largest) {
    largest = value;
    largest_in = process;
  }
  sum += static_cast<double>(value);
  ++processes;
}

void Spread::add_process(const Process& process, std::vector<CallTree> trees) {
  Totals totals;
  Cost all;
  for (CallTree& paths : trees) {
    const Tree tree(std::move(paths));
    add_totals(tree.functions(), totals);
    all += tree.total();
  }
  if (!totals.empty())
    functions.resize(std::max<size_t>(functions.size(), totals.back().function + 1));
  for (const FunctionTotal& total : totals)
    functions[total.function].add(key.of(total.values, total.subtree), labels.size());
  whole.add(key.metric.of(all), labels.size());
  const bool has_own_name = process.rank || !process.name.empty();
  labels.push_back(process.label() + (has_own_name ? "" : " " + std::to_string(process.pid)));
}

}  // namespace callcap
