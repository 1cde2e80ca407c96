#include "tools/model/values.h"

#include <algorithm>
#include <cmath>

#include "tools/model/metric.h"

namespace callcap {

void Extras::add(size_t index, int64_t amount) {
  if (amount == 0) return;
  std::vector<int64_t>& values = values_.edit();
  if (index >= values.size()) values.resize(index + 1);
  __builtin_add_overflow(values[index], amount, &values[index]);  // Counters wrap.
}

Cost Cost::times(double share) const {
  if (share == 1) return *this;
  const auto part = [&](auto whole) { return std::llround(static_cast<double>(whole) * share); };
  const auto factor = static_cast<float>(share);
  Cost result{
      .doubt = {doubt.time * factor * factor, doubt.state * factor * factor, doubt.folded * factor},
      .hook_ns = hook_ns * factor};
  for (const auto field : {&Cost::calls, &Cost::ns, &Cost::cpu_ns, &Cost::wait_ns})
    result.*field = part(this->*field);
  for (size_t index = 0; index < extras.size(); ++index)
    result.extras.add(index, part(extras[index]));
  return result;
}

Values& Values::operator+=(const Values& other) {
  cost() += other;
  flags() |= other;
  longest_ns = std::max(longest_ns, other.longest_ns);
  lines += other.lines;
  durations += other.durations;
  folded += other.folded;
  return *this;
}

void Values::absorb(const Values& callee) {
  const float own_hook_ns = hook_ns;
  cost() += callee;
  calls -= callee.calls;
  extras.add(Metric::kMergedCalls, -callee.extras[Metric::kMergedCalls]);
  hook_ns = own_hook_ns;
  self_sampled |= callee.self_sampled && callee.ns != 0;
}

}  // namespace callcap
