// Orders and cuts the rows of a view that is a plain list.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "tools/views/views.h"

namespace callcap::views {

// Keeps the first rows, as --limit or the screen allows, and returns how many it dropped.
template <class Item>
size_t keep_first(std::vector<Item>& items, const Context& context) {
  constexpr size_t kScreenRows = 30;
  const PruningOptions& pruning = context.options.pruning;
  size_t limit = context.prunes_by_default() && pruning.min.empty() ? kScreenRows : items.size();
  if (pruning.limit != 0) limit = pruning.limit;
  const size_t dropped = items.size() - std::min(items.size(), limit);
  items.resize(items.size() - dropped);
  return dropped;
}

// Sorts by `size`, largest first, then applies --min and --limit. Returns how many it dropped.
template <class Item, class Size>
size_t keep_largest(std::vector<Item>& items, const Context& context, const Metric& metric,
                    double whole, Size size) {
  const std::string& min = context.options.pruning.min;
  const double minimum = min.empty() ? 0 : minimum_amount(min, metric, whole);
  const size_t small = std::erase_if(items, [&](const Item& item) { return size(item) < minimum; });
  std::ranges::stable_sort(items, std::greater(), size);
  return small + keep_first(items, context);
}

inline void say_dropped(const Context& context, size_t dropped, std::string_view noun) {
  if (dropped == 0) return;
  const bool by_request = context.options.pruning.asks_for_less();
  context.page.say(fmt::format("({}{})", counted(dropped, "more " + std::string(noun)),
                               by_request ? "" : "; see --all"),
                   Tone::kFaint);
}

}  // namespace callcap::views
