#include "tools/views/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/support/strings.h"
#include "tools/views/short_names.h"

namespace callcap::views {
namespace {

constexpr std::string_view kGap = "  ";
// Past this the line is wider than the page: numbers are never cut, and names must stay legible.
constexpr size_t kNarrowestText = 12;
constexpr size_t kMostRowsKept = 1000;

// Takes columns from the widest text first.
void shrink_to_fit(std::vector<size_t>& widths, const std::vector<Cell>& kinds, size_t page_width) {
  size_t total = std::accumulate(widths.begin(), widths.end(), kGap.size() * (widths.size() - 1));
  while (total > page_width) {
    size_t* widest = nullptr;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (kinds[column].is_number || kinds[column].is_place || widths[column] <= kNarrowestText)
        continue;
      if (widest == nullptr || widths[column] > *widest) widest = &widths[column];
    }
    if (widest == nullptr) return;
    const size_t excess =
        std::min(total - page_width, *widest > page_width ? *widest - page_width : 1);
    *widest -= excess;
    total -= excess;
  }
}

std::vector<std::string> lines_of(const Cell& cell, size_t width) {
  if (cell.is_number || cell.is_place || !cell.names.empty() ||
      cell.prefix.size() + display_width(cell.text) <= width)
    return {cell.prefix + cell.text};
  const size_t indent = std::max(cell.prefix.size(), cell.continuation.size());
  std::vector<std::string> lines =
      wrap(cell.text, std::max(width, indent + kNarrowestText / 2) - indent);
  for (std::string& line : lines)
    line.insert(0, &line == lines.data() ? cell.prefix : cell.continuation);
  return lines;
}

void print_cells(Page& page, const std::vector<Cell>& cells, const std::vector<size_t>& widths,
                 Tone tone) {
  std::vector<std::vector<std::string>> columns;
  size_t height = 1;
  for (size_t column = 0; column < cells.size(); ++column) {
    columns.push_back(lines_of(cells[column], widths[column]));
    height = std::max(height, columns.back().size());
  }
  for (size_t index = 0; index < height; ++index) {
    // A cell that overruns its column pushes the next one only as far as it must.
    const auto lay_out = [&](bool is_aligned, bool has_place, bool has_repeats) {
      std::string line;
      size_t start = 0;
      for (size_t column = 0; column < cells.size(); start += widths[column++] + kGap.size()) {
        const Cell& cell = cells[column];
        std::string part = index < columns[column].size() ? columns[column][index] : "";
        if (part.empty() || (cell.is_place && !has_place) || (cell.may_repeat && !has_repeats))
          continue;
        const size_t used = display_width(line) + (line.empty() ? 0 : kGap.size());
        const size_t indent =
            cell.is_number ? widths[column] - std::min(widths[column], display_width(part)) : 0;
        size_t at = std::max(used, start + indent);
        if (cell.is_place && !is_aligned)
          at = std::max(used,
                        page.width() - std::min(page.width(), display_width(fit_place(part, 0))));
        if (cell.is_place && page.has_limit())
          part = fit_place(part, page.width() - std::min(page.width(), at));
        line += std::string(at - display_width(line), ' ') + part;
      }
      return line.substr(0, line.find_last_not_of(' ') + 1);
    };
    std::string line = lay_out(true, true, true);
    const auto is_too_long = [&] { return page.has_limit() && display_width(line) > page.width(); };
    if (is_too_long()) line = lay_out(false, true, true);
    if (is_too_long()) line = lay_out(false, false, true);
    if (is_too_long()) line = lay_out(false, true, false);
    if (is_too_long()) line = lay_out(false, false, false);
    page.put(line, tone);
  }
}

// A spreadsheet would run such a cell as a formula, or read on to a closing quote.
std::string inert_in_spreadsheet(std::string text) {
  if (!text.empty() && std::string_view("=+-@\"").find(text.front()) != std::string_view::npos) {
    text.insert(0, 1, '\'');
  }
  return text;
}

}  // namespace

Row& Row::add(Column column, Cell cell) {
  if (!has(column)) return *this;
  if (titles_ != nullptr) titles_->push_back(printable(for_scripts_ ? column.key : column.title));
  cells_.push_back(std::move(cell));
  return *this;
}

Row& Row::number(Column column, std::string shown, std::string exact) {
  Cell cell;
  cell.text = std::move(for_scripts_ ? exact : shown);
  return add(column, std::move(cell));
}

Row& Row::amount(Column column, int64_t value, Unit unit, std::string_view mark) {
  if (for_scripts_) return number(column, "", fmt::to_string(value));
  has_unsure_number |= mark == "~" && has(column);
  return number(column, std::string(mark) + format_amount(static_cast<double>(value), unit), "");
}

Row& Row::average(Column column, double sum, uint64_t count, Unit unit, std::string_view mark) {
  if (count == 0) return unknown(column);
  const double mean = sum / static_cast<double>(count);
  if (for_scripts_) return number(column, "", fmt::format("{:.0f}", mean));
  return number(column, std::string(mark) + format_amount(mean, unit), "");
}

Row& Row::percent(double part, double whole) {
  return for_scripts_ ? *this : number({"%", ""}, format_percent(part, whole), "");
}

Row& Row::text(Column column, std::string_view text, std::string prefix, std::string continuation) {
  if (!has(column)) return *this;
  Cell cell;
  cell.text = for_scripts_ ? inert_in_spreadsheet(printable(text)) : printable(text);
  cell.is_number = false;
  cell.prefix = std::move(prefix);
  cell.continuation = std::move(continuation);
  return add(column, std::move(cell));
}

Row& Row::names(Column column, std::span<const std::string_view> names, std::string prefix,
                std::string_view suffix, std::string separator) {
  if (!has(column)) return *this;
  if (for_scripts_) return text(column, fmt::to_string(fmt::join(names, ";")));
  text(column, fmt::format("{}{}", fmt::join(names, separator), suffix), std::move(prefix));
  Cell& cell = cells_.back();
  for (const std::string_view name : names) cell.names.push_back(printable(name));
  cell.separator = std::move(separator);
  cell.suffix = printable(suffix);
  return *this;
}

Row& Row::place(Column column, std::string_view text) {
  if (has(column)) this->text(column, text).cells_.back().is_place = true;
  return *this;
}

void Table::fit_names(std::span<Row> rows) const {
  for (size_t column = 0; column < widths_.size(); ++column) {
    std::vector<Chain> chains;
    for (const Row& row : rows) {
      const Cell& cell = row.cells_[column];
      const size_t taken = cell.prefix.size() + cell.suffix.size();
      chains.push_back({cell.names, cell.separator,
                        widths_[column] - std::min(widths_[column], taken), !cell.may_repeat});
    }
    const std::vector<std::string> texts = fit_chains(chains);
    for (size_t index = 0; index < rows.size(); ++index) {
      Cell& cell = rows[index].cells_[column];
      if (!cell.names.empty()) cell.text = texts[index] + cell.suffix;
    }
  }
}

void Table::finish_titles() {
  if (has_titles_) return;
  has_titles_ = true;
  if (!page_.is_for_scripts()) return;
  std::ranges::transform(titles_, titles_.begin(), inert_in_spreadsheet);
  page_.put(fmt::to_string(fmt::join(titles_, "\t")));
}

void Table::take(Row row) {
  finish_titles();
  has_unsure_numbers_ |= row.has_unsure_number;
  if (is_printing_) {
    fit_names({&row, 1});
    print_cells(page_, row.cells_, widths_, row.tone);
    return;
  }
  if (!page_.is_for_scripts()) {
    widths_.resize(titles_.size());
    header_.resize(titles_.size());
    for (size_t column = 0; column < titles_.size(); ++column) {
      const Cell& cell = row.cells_[column];
      header_[column].is_number &= cell.is_number;
      // A place gets its directories only where its line has room left.
      const std::string& text = cell.is_place ? fit_place(cell.text, 0) : cell.text;
      widths_[column] = std::max(widths_[column], cell.prefix.size() + display_width(text));
      header_[column].is_place = cell.is_place;
    }
    has_dropped_rows_ = may_drop_rows_ && rows_.size() == kMostRowsKept;
    if (!has_dropped_rows_) rows_.push_back(std::move(row));
    return;
  }
  std::string line;
  for (const Cell& cell : row.cells_) (line += cell.text) += '\t';
  line.pop_back();
  page_.put(line);
}

void Table::print(const std::function<void()>& add_again) {
  if (rows_.empty()) return;
  if (page_.layout() == Layout::kCaptured) capture();
  if (page_.layout() == Layout::kMarkdown) print_markdown();
  if (page_.layout() == Layout::kText) print_aligned(add_again);
  if (has_unsure_numbers_ && explains_marks_) page_.say(kUnsureLegend, Tone::kFaint);
}

void Table::capture() {
  CapturedText::Table& table = page_.captured().tables.emplace_back();
  table.titles = titles_;
  for (const Cell& cell : rows_.front().cells_) table.numeric.push_back(cell.is_number);
  for (const Row& row : rows_) {
    table.items.push_back(row.item);
    std::vector<std::string>& texts = table.rows.emplace_back();
    for (const Cell& cell : row.cells_) texts.push_back(cell.prefix + cell.text);
  }
}

void Table::print_aligned(const std::function<void()>& add_again) {
  for (size_t column = 0; column < titles_.size(); ++column) {
    if (header_[column].is_place && widths_[column] == 0) continue;
    header_[column].text = titles_[column];
    widths_[column] = std::max(widths_[column], display_width(titles_[column]));
  }
  // Where lines may be long, a place is whole and takes no room from the names.
  if (header_.back().is_place && !page_.has_limit()) widths_.back() = 0;
  shrink_to_fit(widths_, header_, page_.width() + (widths_.back() == 0 ? kGap.size() : 0));
  fit_names(rows_);
  // A name that is a little too long must not push the one beside it out of line.
  for (size_t column = 0; column + 1 < widths_.size(); ++column) {
    constexpr size_t kMostWidening = 6;
    const size_t widest = widths_[column] + kMostWidening;
    for (const Row& row : rows_) {
      const Cell& cell = row.cells_[column];
      if (!cell.names.empty() && display_width(cell.text) <= widest &&
          (!header_[column + 1].is_place || !page_.has_limit()))
        widths_[column] = std::max(widths_[column], display_width(cell.text));
    }
  }
  print_cells(page_, header_, widths_, Tone::kFaint);
  if (has_dropped_rows_) {
    is_printing_ = true;
    add_again();
    return;
  }
  for (const Row& row : rows_) print_cells(page_, row.cells_, widths_, row.tone);
}

void Table::print_markdown() {
  constexpr size_t kRoomInComment = 80;
  std::ranges::fill(widths_, kRoomInComment);
  fit_names(rows_);
  std::string header = "|";
  std::string rule = "|";
  for (size_t column = 0; column < titles_.size(); ++column) {
    header += fmt::format(" {} |", markdown_escaped(titles_[column]));
    rule += rows_.front().cells_[column].is_number ? "--:|" : ":--|";
  }
  page_.put(header);
  page_.put(rule);
  for (const Row& row : rows_) {
    std::string line = "|";
    for (const Cell& cell : row.cells_) {
      line += fmt::format(" {} |", (cell.prefix.empty() ? "" : "↳ ") + markdown_escaped(cell.text));
    }
    page_.put(line);
  }
  page_.put("");
}

}  // namespace callcap::views
