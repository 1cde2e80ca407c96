#include "common/support/strings.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cwchar>

namespace callcap {
namespace {

struct Character {
  size_t bytes = 1;
  int columns = -1;  // Negative if it is not printable.
};

Character first_character(std::string_view text) {
  if (text.front() >= ' ' && text.front() <= '~') return {.bytes = 1, .columns = 1};
  // Recordings are UTF-8 whatever the user's locale is.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  uselocale(kUtf8);
  wchar_t code = 0;
  std::mbstate_t state{};
  const size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
  if (bytes == 0 || bytes > text.size()) return {};
  return {.bytes = bytes, .columns = wcwidth(code)};
}

size_t length_of_first_line(std::string_view text, size_t width) {
  size_t length = 0;
  size_t last_break = 0;
  for (size_t used = 0; length < text.size();) {
    const Character next = first_character(text.substr(length));
    used += static_cast<size_t>(std::max(next.columns, 0));
    if (text[length] == ' ' && length > 0 && (used <= width + 1 || last_break == 0))
      last_break = length;
    if (used > width && last_break != 0) return last_break;
    length += next.bytes;
  }
  return length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character next = first_character(text);
    for (const char byte : text.substr(0, next.bytes)) {
      if (next.columns >= 0) {
        result += byte;
      } else if (const size_t index = std::string_view("\t\n\r").find(byte); index < 3) {
        result += {'\\', "tnr"[index]};
      } else {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
    text.remove_prefix(next.bytes);
  }
  return result;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character next = first_character(text);
    width += static_cast<size_t>(std::max(next.columns, 0));
    text.remove_prefix(next.bytes);
  }
  return width;
}

std::vector<std::string> wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  while (!text.empty() || lines.empty()) {
    const std::string_view line = text.substr(0, length_of_first_line(text, width));
    lines.emplace_back(line.substr(0, line.find_last_not_of(' ') + 1));
    text.remove_prefix(std::min(text.find_first_not_of(' ', line.size()), text.size()));
  }
  return lines;
}

std::string_view first_columns(std::string_view text, size_t width) {
  size_t length = 0;
  for (size_t used = 0; length < text.size();) {
    const Character next = first_character(text.substr(length));
    used += static_cast<size_t>(std::max(next.columns, 0));
    if (used > width) break;
    length += next.bytes;
  }
  return text.substr(0, length);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char c) { return std::tolower(c); });
  return result;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

void tell_user(std::string_view message) {
  // Unlike fmt::print, this does not throw if stderr is closed.
  std::fputs(fmt::format("callcap: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace callcap
