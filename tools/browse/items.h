// The rows of each of the browser's views.
#pragma once

#include <functional>
#include <unordered_map>

#include "tools/views/views.h"

namespace callcap::browse {

// A path, a function, or else a line of text.
struct Item {
  PathIndex path = CallTree::kRoot;
  const FunctionTotal* total = nullptr;
  uint64_t key = 0;  // Of a path. It stays the same when the recording is read again.
  size_t depth = 0;
  bool is_open = false;
  std::string text{};
};

// Largest first.
std::vector<PathIndex> callees_by_size(const Tree& tree, PathIndex path, const Metric& metric);

uint64_t key_below(uint64_t caller, FunctionIndex function);

// Paths that the user has opened or closed. The others are open if they are large.
using Toggles = std::unordered_map<uint64_t, bool>;

std::vector<Item> tree_items(const Tree& tree, const Metric& metric, const Toggles& toggles);
std::vector<Item> function_items(const Tree& tree, const Metric& metric);
// The items point into `storage`.
std::vector<Item> neighbour_items(const Tree& tree, FunctionIndex function, const Metric& metric,
                                  std::vector<FunctionTotal>& storage);
// What `print` puts on a page of this width.
std::vector<Item> text_items(size_t width, const std::function<void(views::Page&)>& print);

void print_source_text(const views::Context& context, const FunctionTotal& total);
void print_keys(views::Page& page, bool is_live);

}  // namespace callcap::browse
