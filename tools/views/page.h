// The lines of a text report: how wide, in what colour, and where each kind goes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace callcap::views {

enum class Tone : uint8_t { kPlain, kStrong, kFaint, kWarning, kBad, kGood };

enum class Layout : uint8_t { kText, kTabSeparated, kMarkdown, kCaptured };

// A view's text before it is laid out.
struct CapturedText {
  struct Table {
    std::vector<std::string> titles;
    std::vector<bool> numeric;
    std::vector<std::vector<std::string>> rows;
    std::vector<size_t> items;  // By row.
  };

  std::vector<std::string> prose;
  std::vector<Table> tables;
};

class Page {
 public:
  // A `width` of 0 is the terminal's. Without one there is no limit: the layout aims at 100
  // columns, but warnings stay whole, so that they can be searched for.
  Page(std::ostream& out, Layout layout, size_t width);
  explicit Page(CapturedText& captured);

  [[nodiscard]] CapturedText& captured() const { return *captured_; }

  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] bool is_for_scripts() const { return layout_ == Layout::kTabSeparated; }
  [[nodiscard]] bool has_limit() const { return has_limit_; }
  [[nodiscard]] size_t width() const { return width_; }
  [[nodiscard]] size_t lines() const { return lines_; }  // That have been put so far.
  // From now on warnings are wrapped too.
  void keep_to_width() { has_limit_ = true; }

  // Prose, wrapped. Scripts get none.
  void say(std::string_view text, Tone tone = Tone::kPlain);
  // With a key to the symbols at the right, if there is one.
  void heading(std::string_view text, std::string_view legend);
  // Scripts get it on stderr.
  void alert(std::string_view text, Tone tone);
  void warn(std::string_view text) { alert("warning: " + std::string(text), Tone::kWarning); }

  // A line that is printable and laid out already.
  void put(std::string_view line, Tone tone = Tone::kPlain);

 private:
  std::ostream* out_ = nullptr;
  CapturedText* captured_ = nullptr;
  Layout layout_;
  size_t width_;
  size_t lines_ = 0;
  bool has_limit_ = true;
  bool colored_ = false;
};

// Printable text that Markdown shows as it is, also in a table.
std::string markdown_escaped(std::string_view text);

}  // namespace callcap::views
