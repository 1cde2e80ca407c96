#include "tools/model/line_counts.h"

#include <algorithm>

#include "tools/model/code.h"

namespace callcap {

void LineCounts::add(const CodeCounts& counts) {
  using Item = CodeCounts::Item;
  auto own = std::ranges::find_if(all, [&](const CodeCounts& one) {
    return one.code->id == counts.code->id && one.scope == counts.scope;
  });
  if (own == all.end()) own = all.insert(own, {counts.code, counts.scope});
  own->was_running |= counts.was_running;
  const auto key = [](const Item& item) { return std::pair(item.kind, item.index); };
  std::vector<Item> merged;
  merged.reserve(std::max(own->items.size(), counts.items.size()));
  auto next = own->items.begin();
  for (const Item& item : counts.items) {
    while (next != own->items.end() && key(*next) < key(item)) merged.push_back(*next++);
    const bool is_known = next != own->items.end() && key(*next) == key(item);
    Item sum = is_known ? *next++ : Item{item.kind, item.index};
    sum.count += item.count;
    sum.work += item.work;
    sum.library_work += item.library_work;
    merged.push_back(sum);
  }
  merged.insert(merged.end(), next, own->items.end());
  own->items = std::move(merged);
}

}  // namespace callcap
