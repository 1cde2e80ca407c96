#include "collect/patterns.h"

#include "common/atomics.h"
#include "core/records.h"
#include "core/warn.h"
#include "format/collected.h"

namespace callcap::runtime {
namespace {

using Use = format::Pattern::Use;

struct Glob {
  Use use;
  format::Pattern* record;
  char text[kLongestListItem + 1];
};

constinit Glob globs[4 * kMostPatterns] = {};
constinit size_t glob_count = 0;

// Matches one character against the class that `pattern` starts, and moves past the class.
bool matches_class(const char*& pattern, char c) {
  const char* cursor = pattern + 1;
  const bool negated = *cursor == '!' || *cursor == '^';
  if (negated) ++cursor;
  bool found = false;
  for (const char* first = cursor; *cursor != '\0' && (*cursor != ']' || cursor == first);
       ++cursor) {
    const char low = *cursor;
    if (cursor[1] == '-' && cursor[2] != ']' && cursor[2] != '\0') cursor += 2;
    found |= c >= low && c <= *cursor;
  }
  pattern = *cursor == ']' ? cursor + 1 : pattern + 1;
  return *cursor == ']' ? found != negated : c == '[';
}

// Not fnmatch, because this runs behind a thunk.
bool matches(const char* pattern, const char* name, const char* end) {
  const char* after_star = nullptr;
  const char* retry = nullptr;
  while (name < end) {
    if (*pattern == '*') {
      after_star = ++pattern;
      retry = name;
      continue;
    }
    bool fits = false;
    if (*pattern == '[') {
      fits = matches_class(pattern, *name);
    } else if (*pattern != '\0') {
      fits = *pattern == '?' || *pattern == *name;
      ++pattern;
    }
    if (!fits && after_star == nullptr) return false;
    if (!fits) pattern = after_star;
    name = fits ? name + 1 : ++retry;
  }
  while (*pattern == '*') ++pattern;
  return *pattern == '\0';
}

// Gives `visit` the position of each "::" outside template arguments, until it returns true.
template <class Visit>
bool any_scope_end(const char* name, Visit visit) {
  for (int depth = 0; *name != '\0'; ++name) {
    depth += (*name == '<' || *name == '(' ? 1 : 0) - (*name == '>' || *name == ')' ? 1 : 0);
    if (depth == 0 && text::after(name, "::") != nullptr && visit(name)) return true;
  }
  return false;
}

// Reports leave outer namespaces out, so a pattern may too.
bool matches_with_any_start(const char* pattern, const char* name, const char* end) {
  return matches(pattern, name, end) || any_scope_end(name, [&](const char* colons) {
           return colons < end && matches(pattern, colons + 2, end);
         });
}

bool matches(const Glob& glob, const char* name) {
  if (glob.use != Use::kClasses)
    return text::equal(glob.text, name) ||
           matches_with_any_start(glob.text, name, name + text::length(name));
  return any_scope_end(
      name, [&](const char* colons) { return matches_with_any_start(glob.text, name, colons); });
}

}  // namespace

void read_patterns(char* const* environment) {
  static constexpr const char* kVariables[] = {kMethodsVariable, kClassesVariable, kStartAtVariable,
                                               kStopAtVariable};
  for (uint32_t use = 0; use < 4; ++use) {
    const char* list = find_variable(environment, kVariables[use]);
    if (list == nullptr) continue;
    if (!is_pattern_list(list)) {
      Warning warning;
      warn(warning << kVariables[use] << " must be " << kPatternChoices << "; ignoring it");
      continue;
    }
    for_each_item(list, [&](const char* item) {
      Glob& glob = globs[glob_count++];
      glob.use = static_cast<Use>(use);
      text::copy(glob.text, item, text::length(item));
      return true;
    });
  }
}

void publish_patterns(Thread& thread) {
  if (exchange(process.has_published_patterns, true)) return;
  for (size_t index = 0; index < glob_count; ++index) {
    Glob& glob = globs[index];
    const size_t length = text::length(glob.text);
    glob.record = allocate<format::Pattern>(thread, Need::kEssential, length + 1);
    if (glob.record == nullptr) continue;
    glob.record->use = glob.use;
    text::copy(reinterpret_cast<char*>(glob.record + 1), glob.text, length);
    publish(*glob.record);
  }
}

uint16_t judge_function(const char* qualified_name) {
  uint32_t given = 0;
  uint32_t matched = 0;
  const auto bit = [](Use use) { return 1U << static_cast<uint32_t>(use); };
  for (size_t index = 0; index < glob_count; ++index) {
    const Glob& glob = globs[index];
    given |= bit(glob.use);
    if (!matches(glob, qualified_name)) continue;
    matched |= bit(glob.use);
    if (glob.record != nullptr) store(glob.record->matched, 1);
  }
  const uint32_t choosing = bit(Use::kMethods) | bit(Use::kClasses);
  return ((given & choosing) != 0 && (matched & choosing) == 0 ? format::kUnwanted : 0) |
         ((matched & bit(Use::kStartAt)) != 0 ? format::kStartsHere : 0) |
         ((matched & bit(Use::kStopAt)) != 0 ? format::kStopsHere : 0);
}

}  // namespace callcap::runtime
