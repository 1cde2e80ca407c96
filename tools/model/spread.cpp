#include "tools/model/spread.h"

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

void Spread::add_process(std::string label, const CallTree& tree) {
  std::vector<FunctionTotal> totals(functions.size());
  add_function_totals(tree, totals);
  for (const FunctionTotal& total : totals) {
    if (total.present)
      functions[total.function].add(key.of(total.values, total.subtree), labels.size());
  }
  whole.add(key.metric.total(sum_subtrees(tree).front()), labels.size());
  labels.push_back(std::move(label));
}

}  // namespace callcap
