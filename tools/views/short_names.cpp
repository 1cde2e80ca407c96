#include "tools/views/short_names.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/support/strings.h"

namespace callcap::views {
namespace {

// Has "..." in the brackets that are this deep. With 0 there are none left to empty.
std::string with_brackets_emptied(std::string_view name, size_t depth_to_empty, size_t& deepest) {
  std::string text;
  size_t depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const std::string_view before = name.substr(0, at);
    const char c = name[at];
    const bool is_operator = before.ends_with("operator") || before.ends_with("operator<") ||
                             before.ends_with("operator>") || before.ends_with("operator-") ||
                             before.ends_with("operator(") || before.ends_with("operator<=") ||
                             (before.ends_with(' ') && c != '(');
    const bool opens =
        !is_operator && (c == '<' || c == '(') && at + 1 < name.size() && name[at + 1] != ')';
    if (depth > 0 && !is_operator && (c == '>' || c == ')') && !before.ends_with('(')) --depth;
    if (depth < depth_to_empty) text += c;
    if (opens && ++depth == depth_to_empty) text += "...";
    deepest = std::max(deepest, depth);
  }
  return depth == 0 ? text : std::string(name);
}

}  // namespace

std::string fit_name(std::string_view name, size_t room) {
  std::string text(name);
  size_t deepest = 0;
  if (display_width(text) > room) with_brackets_emptied(name, 1, deepest);
  for (size_t depth = deepest, unused = 0; depth > 0 && display_width(text) > room; --depth)
    text = with_brackets_emptied(name, depth, unused);
  while (display_width(text) > room) {
    const size_t scope = text.find("::");
    const size_t origin = text.find(" [");
    const std::string_view outer = std::string_view(text).substr(0, scope);
    // A lambda is nothing without its function.
    if (scope == std::string::npos || scope > origin ||
        std::ranges::count(outer, '<') != std::ranges::count(outer, '>') ||
        std::ranges::count(outer, '(') != std::ranges::count(outer, ')') ||
        text.compare(scope + 2, 1, "{") == 0)
      break;
    text.erase(0, scope + 2);
  }
  return text;
}

std::string fit_chain(std::span<const std::string_view> names, size_t room,
                      std::string_view separator) {
  if (names.size() <= 1) return names.empty() ? "" : fit_name(names.front(), room);
  std::string text = fmt::to_string(fmt::join(names, separator));
  for (size_t kept = names.size() - 1; kept >= 2 && display_width(text) > room; --kept) {
    const auto last = names.last(kept - 1);
    const std::string shorter =
        fmt::format("{1}{0}... {2} more ...{0}{3}", separator, names.front(), names.size() - kept,
                    fmt::join(last, separator));
    if (shorter.size() < text.size()) text = shorter;
  }
  if (display_width(text) <= room) return text;
  const std::string middle =
      names.size() > 2 ? fmt::format("{0}...{0}", separator) : std::string(separator);
  const size_t left = room - std::min(room, middle.size());
  const std::string last =
      fit_name(names.back(), left - std::min(left / 2, display_width(names.front())));
  return fit_name(names.front(), left - std::min(left, display_width(last))) + middle + last;
}

}  // namespace callcap::views
