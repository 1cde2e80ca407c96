#include "tools/queries/sort_key.h"

#include <algorithm>

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap {

SortKey SortKey::named(std::string_view name, const Facts& facts, Scope default_scope) {
  const std::string word = lowercase(trimmed(name));
  const Metric first = !facts.has_times() && facts.has(Metric::kWork) ? facts.require(Metric::kWork)
                                                                      : facts.metrics().front();
  if (word.empty()) return {first, default_scope};
  if (word == "total") return {first, Scope::kTotal};
  if (word == "self") return {first, Scope::kSelf};
  if (word == "self_work") return {facts.require(Metric::kWork), Scope::kSelf};
  if (word == "self_cpu") return {facts.require(Metric::kCpu), Scope::kSelf};
  if (word == "calls") return {facts.metric_named(word), Scope::kSelf};
  if (word == "p50" || word == "p90" || word == "p99")
    return {facts.require(Metric::kTime), Scope::kPercentile,
            static_cast<unsigned>(std::stoi(word.substr(1)))};
  if (word != "longest") return {facts.metric_named(name), default_scope};
  if (!facts.has_longest()) {
    throw Failure("this recording has no longest calls; record in mode adaptive or exact");
  }
  return {Metric(Metric::kTime), Scope::kLongest};
}

std::vector<const FunctionTotal*> ranked_functions(const Tree& tree, const SortKey& key) {
  std::vector<const FunctionTotal*> ranked;
  for (const FunctionTotal& total : tree.functions()) ranked.push_back(&total);
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](const FunctionTotal* one) { return key.magnitude(*one); });
  return ranked;
}

}  // namespace callcap
