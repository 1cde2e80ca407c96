// Rows of typed cells, shown aligned and rounded for people or exact and tab-separated for scripts.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/support/units.h"
#include "tools/views/page.h"

namespace callcap::views {

struct Cell {
  std::string text;  // Printable.
  bool is_number = true;
  // For a tree's lines, which stay in front of a name that wraps.
  std::string prefix;
  std::string continuation;
  // If there are any, the text is made of these and is shortened rather than wrapped.
  std::vector<std::string> names;
  std::string separator;
  std::string suffix;
  bool is_place = false;
  bool may_repeat = false;  // Another cell tells its row from the others.
};

// Builds one row. The first row's calls also declare the columns, so every row must make the same.
class Row {
 public:
  // People see the column `title`, and scripts the column `key`. An empty one leaves it out.
  struct Column {
    std::string_view title;
    std::string_view key;
  };

  // Scripts get an integer. `mark` goes in front for people: "~" or "r ".
  Row& amount(Column column, int64_t value, Unit unit, std::string_view mark = "");
  Row& amount(Column column, uint64_t value, Unit unit, std::string_view mark = "") {
    return amount(column, static_cast<int64_t>(value), unit, mark);
  }
  Row& average(Column column, double sum, uint64_t count, Unit unit, std::string_view mark = "");
  Row& percent(double part, double whole);
  Row& number(Column column, std::string shown, std::string exact);
  Row& unknown(Column column) { return number(column, "-", "-"); }
  Row& blank(Column column) { return number(column, "", ""); }
  Row& flag(std::string_view key, bool value) { return number({"", key}, "", value ? "1" : "0"); }
  Row& text(Column column, std::string_view text, std::string prefix = "",
            std::string continuation = "");

  // A function, or several that call each other. People get it on one line.
  Row& names(Column column, std::span<const std::string_view> names, std::string prefix = "",
             std::string_view suffix = "", std::string separator = " > ");
  Row& name(Column column, std::string_view name, std::string_view suffix = "") {
    return names(column, {&name, 1}, "", suffix);
  }

  // A file and a line, as the last column. It is left out of a line that has no room for it.
  Row& place(Column column, std::string_view text);

  void let_last_cell_repeat() { cells_.back().may_repeat = true; }

  [[nodiscard]] bool is_for_scripts() const { return for_scripts_; }

  Tone tone = Tone::kPlain;
  size_t item = 0;  // Tells the page what the row is about.
  bool has_unsure_number = false;

 private:
  friend class Table;
  Row(bool for_scripts, std::vector<std::string>* titles)
      : for_scripts_(for_scripts), titles_(titles) {}
  [[nodiscard]] bool has(Column column) const {
    return !(for_scripts_ ? column.key : column.title).empty();
  }
  Row& add(Column column, Cell cell);

  bool for_scripts_;
  std::vector<std::string>* titles_;
  std::vector<Cell> cells_;
};

inline constexpr std::string_view kUnsureLegend =
    "~ marks an estimate that may well be off by over a fifth";

class Table {
 public:
  explicit Table(Page& page) : page_(page) {}

  // `fill` gets an empty Row. Rows for scripts are written at once, so they take no memory.
  template <class Fill>
  void add(Fill fill) {
    Row row(page_.is_for_scripts(), has_titles_ ? nullptr : &titles_);
    fill(row);
    take(std::move(row));
  }

  // For a table that may stay empty: scripts still get its header line.
  template <class Fill>
  void declare(Fill fill) {
    Row row(page_.is_for_scripts(), &titles_);
    fill(row);
    finish_titles();
  }

  // With `add_again`, which adds the same rows once more, a long table need not be kept in memory.
  void print(const std::function<void()>& add_again = nullptr);
  // Says that print() will get one.
  void expect_to_add_again() { may_drop_rows_ = page_.layout() == Layout::kText; }
  // For a view that does so itself.
  void say_nothing_of_marks() { explains_marks_ = false; }
  [[nodiscard]] bool has_unsure_numbers() const { return has_unsure_numbers_; }
  [[nodiscard]] bool has_titles() const { return has_titles_; }

 private:
  void take(Row row);
  void finish_titles();
  void print_aligned(const std::function<void()>& add_again);
  void fit_names(std::span<Row> rows) const;
  void print_markdown();
  void capture();

  Page& page_;
  bool has_titles_ = false;
  bool has_unsure_numbers_ = false;
  bool explains_marks_ = true;
  std::vector<std::string> titles_;
  std::vector<Row> rows_;
  std::vector<size_t> widths_;
  std::vector<Cell> header_;
  bool may_drop_rows_ = false;
  bool has_dropped_rows_ = false;
  bool is_printing_ = false;
};

}  // namespace callcap::views
