#include "tools/browse/items.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "common/support/strings.h"
#include "tools/views/table.h"

namespace callcap::browse {

std::vector<PathIndex> callees_by_size(const Tree& tree, PathIndex path, const Metric& metric) {
  std::vector<PathIndex> paths(tree.children().of(path).begin(), tree.children().of(path).end());
  std::ranges::stable_sort(paths, std::greater(),
                           [&](PathIndex one) { return metric.size_of(tree.total(one)); });
  return paths;
}

uint64_t key_below(uint64_t caller, FunctionIndex function) {
  constexpr uint64_t kOddConstant = 0x9e3779b97f4a7c15;
  return ((caller ^ caller >> 32U) + function + 1) * kOddConstant;
}

std::vector<Item> tree_items(const Tree& tree, const Metric& metric, const Toggles& toggles) {
  const int64_t large = std::abs(metric.of(tree.total())) / 5;
  std::vector<Item> items;
  std::vector<Item> pending{{.is_open = true}};
  while (!pending.empty()) {
    const Item item = pending.back();
    pending.pop_back();
    if (item.path != CallTree::kRoot) items.push_back(item);
    if (!item.is_open) continue;
    const std::vector<PathIndex> callees = callees_by_size(tree, item.path, metric);
    for (size_t index = callees.size(); index-- > 0;) {
      const PathIndex path = callees[index];
      const uint64_t key = key_below(item.key, tree[path].function);
      const auto toggled = toggles.find(key);
      const bool is_open = toggled != toggles.end() ? toggled->second
                                                    : std::abs(metric.of(tree.total(path))) > large;
      pending.push_back({.path = path,
                         .key = key,
                         .depth = item.depth + 1,
                         .is_open = is_open && !tree.children().of(path).empty()});
    }
  }
  return items;
}

std::vector<Item> function_items(const Tree& tree, const Metric& metric) {
  std::vector<Item> items;
  for (const FunctionTotal* total : ranked_functions(tree, {metric, SortKey::Scope::kSelf}))
    items.push_back({.total = total});
  return items;
}

std::vector<Item> neighbour_items(const Tree& tree, FunctionIndex function, const Metric& metric,
                                  std::vector<FunctionTotal>& storage) {
  storage = tree.callers_of(function, metric);
  const size_t callers = storage.size();
  std::ranges::move(tree.callees_of(function, metric), std::back_inserter(storage));
  std::vector<Item> items{{.total = &tree.function(function)}};
  const auto add = [&](const char* heading, std::span<const FunctionTotal> totals) {
    items.push_back({.text = totals.empty() ? fmt::format("{}: none", heading) : heading});
    for (const FunctionTotal& total : totals) items.push_back({.total = &total, .depth = 1});
  };
  add("Callers, with what their calls of it cost", std::span(storage).first(callers));
  add("Callees", std::span(storage).subspan(callers));
  return items;
}

std::vector<Item> text_items(size_t width, const std::function<void(views::Page&)>& print) {
  std::stringstream text;
  views::Page page(text, views::Layout::kText, width);
  print(page);
  std::vector<Item> items;
  for (std::string line; std::getline(text, line);) items.push_back({.text = line});
  return items;
}

void print_source_text(const views::Context& context, const FunctionTotal& total) {
  constexpr uint32_t kLinesWithoutCounts = 200;
  if (total.values.is_library || total.function < FunctionTable::kFirstReal) {
    context.page.say("This code has no hooks, so its source is unknown.");
    return;
  }
  views::print_source_of(context, {&total});
  const Function& function = context.query.functions[total.function];
  if (total.values.has_work || function.line == 0 ||
      !context.query.line_times.of(total.function).empty())
    return;
  const SourceFile file = context.options.sources.read(function.file);
  if (!file.fault.empty()) context.page.warn(file.fault);
  for (size_t number = function.line;
       number <= std::min<size_t>(file.lines.size(), function.line + kLinesWithoutCounts); ++number)
    context.page.put(fmt::format("{:>6}  {}", number, printable(file.line(number))));
}

void print_keys(views::Page& page, bool is_live) {
  constexpr std::pair<const char*, const char*> kKeys[] = {
      {"up down, k j", "Move; also Page Up, Page Down, Home and End"},
      {"right left, + -",
       "Unfold and fold. In the tree, + marks a row that has more, and - an open one."},
      {"Enter", "Unfold or fold; on a function, show its callers and callees"},
      {"h", "Follow the hot path: unfold the largest callee, again and again"},
      {"t", "The tree, at the selected function's largest path"},
      {"f", "All functions"},
      {"c", "Callers and callees of the selected function"},
      {"v", "View its source"},
      {"d", "The durations of its calls"},
      {"/ n", "Search for a function, and go to the next that matches"},
      {"s", "Switch the metric"},
      {"Tab", "Switch the thread"},
      {"w", "Warnings and notes"},
      {"b, Esc, Backspace", "Go back"},
      {"q", "Quit"}};
  for (const auto& [keys, effect] : kKeys) page.put(fmt::format("{:<19}{}", keys, effect));
  if (is_live) page.put(fmt::format("{:<19}{}", "r x m", "Start recording, stop it, set a mark"));
  page.put("");
  page.say("total includes a function's callees, and self does not.");
  page.say(views::kUnsureLegend);
}

}  // namespace callcap::browse
