// What `callcap browse` and `callcap top` show, and what their keys do, apart from the terminal.
#pragma once

#include <optional>

#include "tools/browse/items.h"
#include "tools/browse/screen.h"

namespace callcap::browse {

class Browser {
 public:
  Browser(SourceFiles sources, bool is_live) : is_live_(is_live) {
    options_.sources = std::move(sources);
  }

  // The user's place stays, if the profile numbers its functions as the last one did.
  void show(Query query, std::vector<std::string> header);
  void say(std::string message) { message_ = std::move(message); }
  [[nodiscard]] bool is_typing() const { return is_typing_; }

  // Whether the last key led to paths that the query lacks. It is to be pressed again with all.
  [[nodiscard]] bool needs_all_paths() const { return needs_all_paths_; }

  // False for the key that quits.
  bool press(int key);
  std::vector<ScreenLine> lines(size_t width, size_t height);

 private:
  enum class View : uint8_t {
    kTree,
    kFunctions,
    kNeighbours,
    kSource,
    kDurations,
    kWarnings,
    kHelp
  };
  // What going back restores.
  struct Place {
    View view = View::kTree;
    FunctionIndex function = 0;  // That the view is about.
    size_t cursor = 0;
    size_t first_shown = 0;
    std::vector<FunctionIndex> selected{};  // A path in the tree, and else one function or none.
  };

  [[nodiscard]] const Query::Group* group() const;  // Null for all threads.
  [[nodiscard]] const Tree& tree() const;
  [[nodiscard]] std::optional<FunctionIndex> function_of(const Item& item) const;
  [[nodiscard]] std::optional<FunctionIndex> selected_function();
  void rebuild();
  void move_to(ptrdiff_t cursor);
  void go(View view);
  void go_back();
  bool has_all_paths();
  [[nodiscard]] std::optional<PathIndex> large_path_of(FunctionIndex function) const;
  void select_path(PathIndex path);
  void unfold(bool opens);
  void follow_hot_path();
  void type(int key);
  void find_next();
  void switch_metric();
  [[nodiscard]] std::string title();
  [[nodiscard]] std::string footer() const;
  void add_rows(size_t count, std::vector<ScreenLine>& lines);

  bool is_live_;
  Query query_;
  std::vector<std::string> header_;
  views::Options options_;
  std::string thread_;  // A group's label, or empty for all.
  Metric metric_;
  Place place_;
  std::vector<Place> history_;
  Toggles toggles_;
  std::vector<Item> items_;
  std::vector<FunctionTotal> neighbours_;
  size_t width_ = 100;
  size_t page_rows_ = 1;
  bool needs_all_paths_ = false;
  bool is_typing_ = false;
  std::string search_;
  size_t finds_ = 0;  // Since it was typed.
  std::string message_;
};

}  // namespace callcap::browse
