// Not fnmatch, because the runtime matches names where it may not call libc.
#include "common/base/glob.h"

#include "common/base/text.h"

namespace callcap::glob {
namespace {

bool is_between(char c, char low, char high) { return c >= low && c <= high; }
bool is_digit(char c) { return is_between(c, '0', '9'); }
bool is_letter(char c) { return is_between(static_cast<char>(c | 0x20), 'a', 'z'); }
bool is_identifier(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// What follows the symbol of an operator such as `operator<<`, or `name` itself if there is none.
const char* after_operator(const char* begin, const char* name) {
  const char* rest = text::after(name, "operator");
  if (rest == nullptr || (name != begin && is_identifier(name[-1]))) return name;
  static constexpr const char* kSymbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                             "<=",  ">=",  "->",  "<",   ">"};
  for (const char* symbol : kSymbols) {
    if (const char* end = text::after(rest, symbol)) return end;
  }
  return name;
}

// Steps through a part of a text, over template arguments and ABI tags if it is `bare`.
class Cursor {
 public:
  Cursor(const char* begin, const char* end, bool bare)
      : begin_(begin), at_(begin), end_(end), plain_until_(bare ? begin : end) {
    skip_arguments();
  }

  [[nodiscard]] bool at_end() const { return at_ >= end_; }
  char operator*() const { return *at_; }

  void next_byte() {
    ++at_;
    skip_arguments();
  }
  void next_character() {
    do {
      next_byte();
    } while (!at_end() && (*at_ & 0xc0) == 0x80);
  }

 private:
  void skip_arguments() {
    if (at_ < plain_until_) return;
    plain_until_ = after_operator(begin_, at_);
    while (at_ >= plain_until_ && !at_end() &&
           (*at_ == '<' || text::after(at_, "[abi:") != nullptr)) {
      int depth = 0;
      do {
        depth += (*at_ == '<' || *at_ == '[' ? 1 : 0) - (*at_ == '>' || *at_ == ']' ? 1 : 0);
      } while (++at_ < end_ && depth > 0);
    }
  }

  const char* begin_;
  const char* at_;
  const char* end_;
  const char* plain_until_;
};

// If `set` is at a class such as `[:digit:]`, moves to its last character.
bool take_class(const char*& set, char c, bool& found) {
  const struct {
    const char* name;
    bool holds;
  } classes[] = {{"[:alpha:]", is_letter(c)},
                 {"[:digit:]", is_digit(c)},
                 {"[:alnum:]", is_letter(c) || is_digit(c)},
                 {"[:upper:]", is_between(c, 'A', 'Z')},
                 {"[:lower:]", is_between(c, 'a', 'z')},
                 {"[:xdigit:]", is_digit(c) || is_between(static_cast<char>(c | 0x20), 'a', 'f')},
                 {"[:punct:]", is_between(c, '!', '~') && !is_letter(c) && !is_digit(c)},
                 {"[:space:]", c == ' ' || is_between(c, '\t', '\r')}};
  for (const auto& one : classes) {
    if (const char* rest = text::after(set, one.name)) {
      set = rest - 1;
      found |= one.holds;
      return true;
    }
  }
  return false;
}

// Moves past the set that `pattern` starts. A `[` that nothing closes stands for itself.
bool take_set(const char*& pattern, char c) {
  const char* set = pattern + 1;
  const bool negated = *set == '!' || *set == '^';
  if (negated) ++set;
  bool found = false;
  for (const char* first = set; *set != '\0' && (*set != ']' || set == first); ++set) {
    if (take_class(set, c, found)) continue;
    if (*set == '\\' && set[1] != '\0') ++set;
    const char low = *set;
    if (set[1] == '-' && set[2] != ']' && set[2] != '\0') set += 2;
    found |= is_between(c, low, *set);
  }
  pattern = *set == ']' ? set + 1 : pattern + 1;
  return *set == ']' ? found != negated : c == '[';
}

// Moves both past one character if it fits.
bool take_one(const char*& pattern, Cursor& text) {
  if (*pattern == '\0') return false;
  if (*pattern == '?' || *pattern == '[') {
    const bool fits = *pattern == '?' ? (++pattern, true) : take_set(pattern, *text);
    text.next_character();
    return fits;
  }
  if (*pattern == '\\' && pattern[1] != '\0') ++pattern;
  const bool fits = *pattern++ == *text;
  text.next_byte();
  return fits;
}

bool is_same_text(const char* pattern, Cursor text) {
  for (; !text.at_end() && *pattern == *text; text.next_byte()) ++pattern;
  return text.at_end() && *pattern == '\0';
}

bool matches_all_of(const char* pattern, Cursor text) {
  if (is_same_text(pattern, text)) return true;
  const char* after_star = nullptr;
  Cursor retry = text;
  while (!text.at_end()) {
    if (*pattern == '*') {
      after_star = ++pattern;
      retry = text;
    } else if (!take_one(pattern, text)) {
      if (after_star == nullptr) return false;
      pattern = after_star;
      retry.next_character();
      text = retry;
    }
  }
  while (*pattern == '*') ++pattern;
  return *pattern == '\0';
}

// Gives `visit` the position of each "::" outside brackets, until it returns true.
template <class Visit>
bool any_scope_end(const char* name, const char* end, Visit visit) {
  int depth = 0;
  for (const char* at = name; (at = after_operator(name, at)) < end; ++at) {
    depth += (*at == '<' || *at == '(' ? 1 : 0) - (*at == '>' || *at == ')' ? 1 : 0);
    if (depth == 0 && text::after(at, "::") != nullptr && visit(at)) return true;
  }
  return false;
}

bool matches_name(const char* pattern, const char* name, const char* end) {
  const char* anchored = text::after(pattern, "::");
  const auto matches_from = [&](const char* start) {
    const char* wanted = anchored != nullptr ? anchored : pattern;
    return matches_all_of(wanted, {start, end, false}) ||
           matches_all_of(wanted, {start, end, true});
  };
  return matches_from(name) ||
         (anchored == nullptr &&
          any_scope_end(name, end, [&](const char* colons) { return matches_from(colons + 2); }));
}

const char* end_of(const char* string) { return string + text::length(string); }

}  // namespace

bool matches(const char* pattern, const char* text) {
  return matches_all_of(pattern, {text, end_of(text), false});
}

bool matches_function(const char* pattern, const char* qualified_name) {
  return matches_name(pattern, qualified_name, end_of(qualified_name));
}

bool matches_scope(const char* pattern, const char* qualified_name) {
  return any_scope_end(qualified_name, end_of(qualified_name), [&](const char* colons) {
    return matches_name(pattern, qualified_name, colons);
  });
}

bool matches_file(const char* pattern, const char* path) {
  if (const char* rest = text::after(pattern, "./")) pattern = rest;
  for (; path != nullptr; path = text::find_after(path, "/")) {
    if (matches(pattern, path)) return true;
  }
  return false;
}

}  // namespace callcap::glob
