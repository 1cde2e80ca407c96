#include "tools/views/page.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "common/support/strings.h"

namespace callcap::views {
namespace {

constexpr size_t kWidthWithoutTerminal = 100;

size_t terminal_width() {
  winsize size{};
  const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : kWidthWithoutTerminal;
}

bool wants_color() {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

Page::Page(std::ostream& out, Layout layout, size_t width)
    : out_(&out),
      layout_(layout),
      width_(width != 0 ? width : terminal_width()),
      has_limit_(width != 0 || isatty(STDOUT_FILENO) != 0),
      colored_(layout == Layout::kText && &out == &std::cout && wants_color()) {}

Page::Page(CapturedText& captured)
    : captured_(&captured), layout_(Layout::kCaptured), width_(kWidthWithoutTerminal) {}

void Page::say(std::string_view text, Tone tone) {
  if (layout_ == Layout::kTabSeparated) return;
  const std::string shown = printable(text);
  if (layout_ == Layout::kCaptured) {
    captured_->prose.push_back(shown);
  } else if (layout_ == Layout::kMarkdown) {
    const char* emphasis = tone == Tone::kStrong || tone == Tone::kBad ? "**" : "";
    *out_ << emphasis << markdown_escaped(shown) << emphasis << "\n\n";
  } else if (display_width(shown) <= width_) {
    put(shown, tone);
  } else {
    const char* indent = "";
    for (const std::string& line : wrap(shown, width_ > 2 ? width_ - 2 : 1)) {
      put(indent + line, tone);
      indent = "  ";
    }
  }
}

void Page::heading(std::string_view text, std::string_view legend) {
  const std::string shown = printable(text);
  const size_t used = display_width(shown) + legend.size();
  if (layout_ == Layout::kText && !legend.empty() && used + 2 <= width_) {
    put(shown +
        std::string(std::min(width_, std::max(used + 2, kWidthWithoutTerminal)) - used, ' ') +
        std::string(legend));
    return;
  }
  say(text);
  if (!legend.empty()) say(legend, Tone::kFaint);
}

void Page::alert(std::string_view text, Tone tone) {
  if (is_for_scripts()) tell_user(text);
  layout_ == Layout::kText && !has_limit_ ? put(printable(text), tone) : say(text, tone);
}

void Page::put(std::string_view line, Tone tone) {
  ++lines_;
  constexpr const char* kCodes[] = {"", "1", "2", "33", "1;31", "32"};
  if (colored_ && tone != Tone::kPlain) {
    *out_ << "\033[" << kCodes[static_cast<size_t>(tone)] << 'm' << line << "\033[0m\n";
  } else {
    *out_ << line << '\n';
  }
}

std::string markdown_escaped(std::string_view text) {
  std::string escaped;
  // GitHub links @name, #1 and GH-1 even after a backslash, but not in a code span.
  static const llvm::Regex kLink("([@#]|GH-)[[:alnum:]][[:alnum:]@#/_-]*", llvm::Regex::IgnoreCase);
  for (llvm::StringRef rest = text; !rest.empty();) {
    llvm::SmallVector<llvm::StringRef> link{rest.take_back(0)};
    kLink.match(rest, &link);
    for (const char c : rest.take_front(link[0].data() - rest.data())) {
      if (std::string_view("\\`*_[]<>|~&#!$@").find(c) != std::string_view::npos) escaped += '\\';
      escaped += c;
    }
    if (!link[0].empty()) escaped += '`' + link[0].str() + '`';
    rest = rest.drop_front(link[0].end() - rest.data());
  }
  return escaped;
}

}  // namespace callcap::views
