#include "tools/model/line_counts.h"

#include <algorithm>

#include "tools/model/code.h"

namespace callcap {

void LineCounts::add(const CodeCounts& counts, int sign) {
  using Item = CodeCounts::Item;
  if (!all_) all_ = std::make_unique<std::vector<CodeCounts>>();
  auto own = std::ranges::find_if(*all_, [&](const CodeCounts& one) {
    return one.code->id == counts.code->id && one.scope == counts.scope;
  });
  if (own == all_->end()) own = all_->insert(own, {counts.code, counts.scope});
  own->was_running |= counts.was_running;
  const auto key = [](const Item& item) { return std::pair(item.kind, item.index); };
  std::vector<Item> merged;
  merged.reserve(std::max(own->items.size(), counts.items.size()));
  auto next = own->items.begin();
  for (const Item& item : counts.items) {
    while (next != own->items.end() && key(*next) < key(item)) merged.push_back(*next++);
    const bool is_known = next != own->items.end() && key(*next) == key(item);
    Item sum = is_known ? *next++ : Item{item.kind, item.index};
    sum.count = std::max<int64_t>(sum.count + sign * item.count, 0);
    sum.work = std::max<int64_t>(sum.work + sign * item.work, 0);
    if (sum.count != 0 || sum.work != 0) merged.push_back(sum);
  }
  merged.insert(merged.end(), next, own->items.end());
  own->items = std::move(merged);
}

}  // namespace callcap
