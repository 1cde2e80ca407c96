#include "tools/views/short_names.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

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

// `value`, an operator or a lambda says nothing without the scope in front of it.
bool can_stand_alone(std::string_view name) {
  constexpr size_t kLongName = 12;
  size_t unused = 0;
  const std::string bare = with_brackets_emptied(name.substr(0, name.find(" [")), 1, unused);
  return !bare.starts_with('{') && (bare.find("::") != std::string::npos ||
                                    (!bare.starts_with("operator") &&
                                     std::min(bare.find_first_of("<("), bare.size()) >= kLongName));
}

// A chain as it is being fitted.
struct Draft {
  const Chain& chain;
  // By frame: how much of it must stay. Each is more than the one before.
  enum Kept : uint8_t { kNothing, kName, kBrackets, kAll };
  std::vector<uint8_t> kept;
  std::string text{};
  std::string
      frames{};  // Its text without the numbers of frames left out, which tell nothing apart.

  // Of the frames before `first_shown`, only those that must stay do.
  [[nodiscard]] std::string render(size_t first_shown, bool has_numbers,
                                   size_t room_for_name) const {
    std::vector<std::string> parts;
    size_t left_out = 0;
    for (size_t index = 0; index < chain.names.size(); ++index) {
      if (index < first_shown && kept[index] == kNothing) {
        ++left_out;
        continue;
      }
      if (left_out != 0)
        parts.push_back(has_numbers ? fmt::format("... {} more ...", left_out) : "...");
      left_out = 0;
      const std::string& name = chain.names[index];
      std::string& part =
          parts.emplace_back(kept[index] == kAll ? name : fit_name(name, room_for_name));
      const size_t start = name.find(part.substr(0, part.find_first_of("<(")));
      if (kept[index] == kBrackets && start != std::string::npos) part = name.substr(start);
    }
    return fmt::to_string(fmt::join(parts, chain.separator));
  }

  void fit() {
    const auto fits = [&](size_t first_shown, bool has_numbers, size_t room_for_name) {
      text = render(first_shown, has_numbers, room_for_name);
      frames = render(first_shown, false, room_for_name);
      return display_width(text) <= chain.room;
    };
    // Each frame takes several columns, so more than this cannot fit.
    const size_t count = chain.names.size();
    for (size_t first = count - std::min(count, chain.room); first < count; ++first) {
      if (fits(first, true, SIZE_MAX)) return;
    }
    for (size_t room = chain.room; !fits(count, false, room) && room > 0;) room = room * 7 / 8;
  }

  // Keeps the first frame in which it differs, or else more of that one's name.
  bool tell_from(const Draft& other) {
    const size_t index =
        std::ranges::mismatch(chain.names, other.chain.names).in1 - chain.names.begin();
    if (index == chain.names.size() || kept[index] == kAll) return false;
    ++kept[index];
    return true;
  }
};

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
    if (scope == std::string::npos || scope > origin ||
        std::ranges::count(outer, '<') != std::ranges::count(outer, '>') ||
        std::ranges::count(outer, '(') != std::ranges::count(outer, ')') ||
        !can_stand_alone(std::string_view(text).substr(scope + 2)))
      break;
    text.erase(0, scope + 2);
  }
  return text;
}

std::vector<std::string> fit_chains(std::span<const Chain> chains) {
  std::vector<Draft> drafts;
  for (const Chain& chain : chains) {
    Draft& draft = drafts.emplace_back(Draft{chain, std::vector<uint8_t>(chain.names.size())});
    if (!chain.names.empty()) draft.kept.front() = draft.kept.back() = Draft::kName;
    draft.fit();
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    std::map<std::string, std::vector<Draft*>> alike;
    for (Draft& draft : drafts) {
      if (draft.chain.must_differ) alike[draft.frames].push_back(&draft);
    }
    for (const auto& [frames, group] : alike) {
      for (Draft* draft : group) {
        if (draft->frames ==
                fmt::to_string(fmt::join(draft->chain.names, draft->chain.separator)) ||
            std::ranges::none_of(group,
                                 [&](const Draft* other) { return draft->tell_from(*other); }))
          continue;
        draft->fit();
        has_changed = true;
      }
    }
  }
  std::vector<std::string> texts;
  std::ranges::transform(drafts, std::back_inserter(texts), &Draft::text);
  return texts;
}

std::string fit_place(std::string_view place, size_t room) {
  while (display_width(place) > room && place.find('/') != std::string_view::npos)
    place.remove_prefix(place.find('/') + 1);
  return std::string(place);
}

}  // namespace callcap::views
