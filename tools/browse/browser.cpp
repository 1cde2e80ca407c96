#include "tools/browse/browser.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/support/strings.h"
#include "tools/views/columns.h"
#include "tools/views/short_names.h"

namespace callcap::browse {

void Browser::show(Query query, std::vector<std::string> header) {
  items_.clear();
  needs_all_paths_ = false;
  query_ = std::move(query);
  header_ = std::move(header);
  const std::vector<Metric> metrics = query_.metrics();
  const auto same = std::ranges::find(metrics, metric_.name, &Metric::name);
  metric_ = same != metrics.end() ? *same : query_.main_metric();
  rebuild();
}

const Query::Group* Browser::group() const {
  const auto chosen = std::ranges::find(query_.groups, thread_, &Query::Group::label);
  return chosen != query_.groups.end() ? &*chosen : nullptr;
}

const Tree& Browser::tree() const { return group() != nullptr ? *group()->tree : query_.tree(); }

bool Browser::has_all_paths() {
  needs_all_paths_ = !tree().is_whole();
  if (needs_all_paths_) say("reading the small paths too; that takes a moment");
  return !needs_all_paths_;
}

std::optional<FunctionIndex> Browser::function_of(const Item& item) const {
  if (item.total != nullptr) return item.total->function;
  return item.path != CallTree::kRoot ? std::optional(tree()[item.path].function) : std::nullopt;
}

std::optional<FunctionIndex> Browser::selected_function() {
  if (place_.view == View::kSource || place_.view == View::kDurations) return place_.function;
  return items_.empty() ? std::nullopt : function_of(items_[place_.cursor]);
}

void Browser::rebuild() {
  const Tree& all = tree();
  const FunctionTotal& total = all.function(place_.function);
  const auto text = [&](auto print) {
    return text_items(width_,
                      [&](views::Page& page) { print(views::Context{query_, options_, page}); });
  };
  switch (place_.view) {
    case View::kTree:
      items_ = tree_items(all, metric_, toggles_);
      break;
    case View::kFunctions:
      items_ = function_items(all, metric_);
      break;
    case View::kNeighbours:
      items_ = neighbour_items(all, place_.function, metric_, neighbours_);
      break;
    case View::kSource:
      items_ = text([&](const views::Context& context) { print_source_text(context, total); });
      break;
    case View::kDurations:
      items_ = text([&](const views::Context& context) {
        total.values.has_percentiles()
            ? views::print_distribution(context, total, group())
            : context.page.say("Not all its calls were timed. Record with --time and its name.");
      });
      break;
    case View::kWarnings:
      items_ =
          text([&](const views::Context& context) { views::print_header(query_, context.page); });
      break;
    case View::kHelp:
      items_ = text([&](const views::Context& context) { print_keys(context.page, is_live_); });
      break;
  }
  // Another thread or a newer reading may lack the selected path, and then its caller will do.
  std::span<const FunctionIndex> selected = place_.selected;
  while (place_.view == View::kTree && !all.find(selected))
    selected = selected.first(selected.size() - 1);
  const PathIndex path = all.find(selected).value_or(CallTree::kRoot);
  const auto is_selected = [&](const Item& item) {
    if (place_.view == View::kTree) return item.path == path;
    return item.total != nullptr && !place_.selected.empty() &&
           item.total->function == place_.selected.back();
  };
  // A function may be both a caller and a callee.
  const bool stays = place_.cursor < items_.size() && is_selected(items_[place_.cursor]);
  const auto found = stays ? items_.end() : std::ranges::find_if(items_, is_selected);
  move_to(found != items_.end() ? found - items_.begin() : static_cast<ptrdiff_t>(place_.cursor));
}

void Browser::move_to(ptrdiff_t cursor) {
  place_.cursor = std::max<ptrdiff_t>(std::min(cursor, std::ssize(items_) - 1), 0);
  if (items_.empty()) return;
  const Item& item = items_[place_.cursor];
  place_.selected = functions_on(tree().paths(), item.path);
  if (item.total != nullptr) place_.selected = {item.total->function};
}

// In an abridged tree, a larger path than a small one may be missing.
std::optional<PathIndex> Browser::large_path_of(FunctionIndex function) const {
  const Tree& all = tree();
  const std::optional<PathIndex> path = all.heaviest_path(function, metric_);
  return all.is_whole() || (path && !Tree::is_small(all.total(*path), all.total())) ? path
                                                                                    : std::nullopt;
}

void Browser::go(View view) {
  const std::optional<FunctionIndex> function = selected_function();
  const bool is_about_function =
      view == View::kNeighbours || view == View::kSource || view == View::kDurations;
  if (is_about_function && !function) return say("select a function first");
  if (view == place_.view && (!is_about_function || function == place_.function)) return;
  const auto path = view == View::kTree && function ? large_path_of(*function) : std::nullopt;
  const bool lacks_paths =
      view == View::kSource ? query_.has(Metric::kWork) : view == View::kTree && function && !path;
  if (lacks_paths && !has_all_paths()) return;
  history_.push_back(std::exchange(place_, {.view = view, .function = function.value_or(0)}));
  if (path) return select_path(*path);
  rebuild();
}

void Browser::go_back() {
  if (history_.empty()) return;
  place_ = history_.back();
  history_.pop_back();
  rebuild();
}

void Browser::select_path(PathIndex path) {
  place_.selected = functions_on(tree().paths(), path);
  uint64_t key = 0;
  for (size_t depth = 0; depth + 1 < place_.selected.size(); ++depth)
    toggles_[key = key_below(key, place_.selected[depth])] = true;
  rebuild();
}

void Browser::unfold(bool opens) {
  if (place_.view != View::kTree) return opens ? go(View::kNeighbours) : go_back();
  if (items_.empty()) return;
  const Item& item = items_[place_.cursor];
  if (opens && tree().is_cut(item.path) && !has_all_paths()) return;
  if (opens && item.is_open) return move_to(static_cast<ptrdiff_t>(place_.cursor) + 1);
  if (opens || item.is_open) {
    toggles_[item.key] = opens;
  } else if (place_.selected.size() > 1) {
    place_.selected.pop_back();
  }
  rebuild();
}

void Browser::follow_hot_path() {
  go(View::kTree);
  if (needs_all_paths_) return;
  const Tree& all = tree();
  PathIndex path = items_.empty() ? CallTree::kRoot : items_[place_.cursor].path;
  while (all.has_callees(path)) {
    if (all.is_cut(path) && !has_all_paths()) return;
    const PathIndex next = callees_by_size(all, path, metric_).front();
    if (metric_.of(all.total(next)) < metric_.of(all[path].values)) break;
    path = next;
  }
  select_path(path);
}

void Browser::type(int key) {
  is_typing_ = key != '\n' && key != kEscape;
  if (key == '\b' && !search_.empty()) search_.pop_back();
  if (key >= ' ' && key <= UINT8_MAX) search_ += static_cast<char>(key);
  if (key == '\n') find_next();
  is_typing_ |= needs_all_paths_;
}

// The largest comes first.
void Browser::find_next() {
  const std::string wanted = lowercase(trimmed(search_));
  if (wanted.empty()) return;
  std::vector<const FunctionTotal*> found;
  const auto holds = [&](const std::string& name) {
    return lowercase(name).find(wanted) != std::string::npos;
  };
  // What stands in a template's arguments or among the parameters is not what the function is.
  for (const FunctionTotal& total : tree().functions()) {
    const FunctionNames& names = query_.names[total.function];
    if (holds(names.brief) || (holds(names.qualified) && holds(name_without_template_arguments(
                                                             query_.functions[total.function]))))
      found.push_back(&total);
  }
  if (found.empty()) return say(fmt::format("no function matches '{}'", search_));
  std::ranges::stable_sort(found, std::greater(), [&](const FunctionTotal* one) {
    return std::pair(lowercase(query_.names[one->function].brief) == wanted,
                     metric_.of(one->subtree));
  });
  const size_t number = finds_ % found.size();
  const std::optional<PathIndex> path = large_path_of(found[number]->function);
  if (place_.view == View::kTree && !path && !has_all_paths()) return;
  ++finds_;
  say(fmt::format("search: {}, match {} of {}; n goes to the next", search_, number + 1,
                  format_count(found.size())));
  if (number == 0 || place_.view > View::kFunctions) history_.push_back(place_);
  if (place_.view > View::kFunctions) place_ = {.view = View::kFunctions};
  if (place_.view == View::kTree) return select_path(path.value_or(CallTree::kRoot));
  place_.selected = {found[number]->function};
  rebuild();
}

void Browser::switch_metric() {
  std::vector<Metric> metrics = query_.metrics();
  std::erase_if(metrics, [](const Metric& one) { return !one.is_column; });
  metric_ =
      metrics[(std::ranges::find(metrics, metric_.name, &Metric::name) - metrics.begin() + 1) %
              metrics.size()];
  rebuild();
}

bool Browser::press(int key) {
  if (key != kResize) message_.clear();
  if (is_typing_) return type(key), true;
  // Text has no cursor, so it scrolls at once.
  const bool is_text = place_.view > View::kNeighbours;
  const auto move_by = [&](ptrdiff_t rows) {
    const auto last = std::max<ptrdiff_t>(
        std::ssize(items_) - static_cast<ptrdiff_t>(is_text ? page_rows_ : 1), 0);
    move_to(std::min(static_cast<ptrdiff_t>(place_.cursor) + rows, last));
  };
  switch (key) {
    case kUp:
    case 'k':
      move_by(-1);
      break;
    case kDown:
    case 'j':
      move_by(1);
      break;
    case kPageUp:
      move_by(-static_cast<ptrdiff_t>(page_rows_));
      break;
    case kPageDown:
    case ' ':
      move_by(static_cast<ptrdiff_t>(page_rows_));
      break;
    case kHome:
      move_to(0);
      break;
    case kEnd:
      move_by(std::ssize(items_));
      break;
    case kRight:
    case '+':
      unfold(true);
      break;
    case kLeft:
    case '-':
      unfold(false);
      break;
    case '\n':
      unfold(items_.empty() || !items_[place_.cursor].is_open);
      break;
    case 'h':
      follow_hot_path();
      break;
    case 't':
      go(View::kTree);
      break;
    case 'f':
      go(View::kFunctions);
      break;
    case 'c':
      go(View::kNeighbours);
      break;
    case 'v':
      go(View::kSource);
      break;
    case 'd':
      go(View::kDurations);
      break;
    case 'w':
      go(View::kWarnings);
      break;
    case '?':
      go(View::kHelp);
      break;
    case 'b':
    case '\b':
    case kEscape:
      go_back();
      break;
    case 'n':
      find_next();
      break;
    case 's':
      switch_metric();
      break;
    case '/':
      is_typing_ = true;
      search_.clear();
      finds_ = 0;
      break;
    case '\t': {
      const size_t next = group() != nullptr ? group() - query_.groups.data() + 1 : 0;
      thread_ = next < query_.groups.size() ? query_.groups[next].label : "";
      rebuild();
      break;
    }
    default:
      break;
  }
  return key != 'q';
}

std::string Browser::title() {
  constexpr const char* kTitles[] = {"Call tree", "Functions", "Callers and callees",
                                     "Source",    "Durations", "Warnings and notes",
                                     "Keys"};
  std::string text = kTitles[static_cast<size_t>(place_.view)];
  if (place_.view <= View::kNeighbours)
    text += fmt::format(" by {}, {}", metric_.name,
                        thread_.empty() ? "all threads" : "thread " + thread_);
  if (!query_.warnings.empty() && place_.view != View::kWarnings)
    text += fmt::format("; w shows {}", counted(query_.warnings.size(), "warning"));
  return printable(text);
}

std::string Browser::footer() const {
  if (is_typing_ && !needs_all_paths_) return "search: " + printable(search_);
  if (!message_.empty()) return printable(message_);
  return "? keys  q quit  b back  h hot path  / search  f functions  c callers  v source  s metric";
}

void Browser::add_rows(size_t count, std::vector<ScreenLine>& lines) {
  using Style = ScreenLine::Style;
  const std::span<const Item> shown = std::span(items_).subspan(place_.first_shown, count);
  const Tree& all = tree();
  const auto whole = static_cast<double>(metric_.of(all.total()));
  // Deep rows would leave no room for their names, so the tree slides left to follow the cursor.
  const size_t most_levels = std::max<size_t>(width_ / 10, 2);
  const size_t cursor_depth = items_[place_.cursor].depth;
  const size_t hidden_levels =
      cursor_depth > most_levels ? (cursor_depth - most_levels) / 4 * 4 + 4 : 0;
  const bool has_calls = query_.has_counts && metric_.id != Metric::kCalls;
  const auto amount = [&](int64_t value, bool unsure) {
    return std::string(views::unsure_mark(unsure)) +
           format_amount(static_cast<double>(value), metric_.unit);
  };
  const size_t column = std::max<size_t>(amount(static_cast<int64_t>(whole), true).size(), 8);
  const size_t calls_column = std::max<size_t>(format_count(all.total().calls).size(), 5);
  const auto row = [&](const std::string& total, const std::string& share, const std::string& self,
                       const std::string& calls) {
    const bool is_narrow = width_ < 70;
    return fmt::format("{:>{}} {:>6}", total, column, share) +
           (is_narrow ? "" : fmt::format("  {:>{}}", self, column)) +
           (has_calls && !is_narrow ? fmt::format("  {:>{}}  ", calls, calls_column) : "  ");
  };
  const bool by_self = place_.view == View::kFunctions;
  lines.push_back(
      {row(by_self ? "self" : "total", "%", by_self ? "total" : "self", "calls") + "function",
       Style::kFaint});
  std::vector<views::Chain> names;
  std::vector<std::pair<size_t, std::string>> ends;  // Each name's line, and what follows it.
  for (const Item& item : shown) {
    const bool is_selected = &item == &items_[place_.cursor];
    const std::optional<FunctionIndex> function = function_of(item);
    if (!function) {
      lines.push_back({item.text, is_selected ? Style::kSelected : Style::kStrong});
      continue;
    }
    const Values& values = item.total != nullptr ? item.total->values : all[item.path].values;
    const Cost& subtree = item.total != nullptr ? item.total->subtree : all.total(item.path);
    const std::string total = amount(metric_.of(subtree), metric_.is_total_unsure(values, subtree));
    const std::string self = amount(metric_.of(values), metric_.is_self_unsure(values));
    std::string text =
        row(by_self ? self : total,
            format_percent(static_cast<double>(by_self ? metric_.of(values) : metric_.of(subtree)),
                           whole),
            by_self ? total : self,
            values.shown_calls() != 0 ? format_count(values.shown_calls()) : "");
    const size_t depth = item.depth - (item.total == nullptr ? 1 : 0);
    text.append(2 * std::min(depth - std::min(depth, hidden_levels), 2 * most_levels), ' ');
    if (item.total == nullptr)
      text += item.is_open ? "- " : all.has_callees(item.path) ? "+ " : "  ";
    const std::string note(views::recursion_note(values));
    names.push_back({.names = {query_.names[*function].brief},
                     .room = width_ - std::min(width_, text.size() + note.size())});
    ends.emplace_back(lines.size(), note);
    lines.push_back({text, is_selected ? Style::kSelected : Style::kPlain});
  }
  const std::vector<std::string> fitted = views::fit_chains(names);
  for (size_t index = 0; index < fitted.size(); ++index)
    lines[ends[index].first].text += fitted[index] + ends[index].second;
}

std::vector<ScreenLine> Browser::lines(size_t width, size_t height) {
  using Style = ScreenLine::Style;
  if (std::exchange(width_, width) != width) rebuild();
  std::vector<ScreenLine> lines;
  for (const std::string& line :
       std::span(header_).first(std::min(header_.size(), std::max<size_t>(height / 4, 1))))
    lines.push_back({printable(line), lines.empty() ? Style::kStrong : Style::kPlain});
  lines.push_back({title(), Style::kStrong});
  const bool is_text = place_.view > View::kNeighbours;
  page_rows_ = std::max<size_t>(height - std::min(height, lines.size() + (is_text ? 1 : 2)), 1);
  // After a jump, the row comes to the middle.
  if (place_.cursor + 1 < place_.first_shown || place_.cursor > place_.first_shown + page_rows_)
    place_.first_shown = place_.cursor - std::min(place_.cursor, page_rows_ / 2);
  place_.first_shown =
      is_text ? place_.cursor
              : std::clamp(place_.first_shown,
                           place_.cursor - std::min(place_.cursor, page_rows_ - 1), place_.cursor);
  const size_t count = std::min(page_rows_, items_.size() - place_.first_shown);
  if (items_.empty()) {
    lines.push_back({"There are no calls to show."});
  } else if (is_text) {
    for (const Item& item : std::span(items_).subspan(place_.first_shown, count))
      lines.push_back({item.text});
  } else {
    add_rows(count, lines);
  }
  lines.resize(height - 1);
  lines.push_back({footer(), Style::kSelected});
  return lines;
}

}  // namespace callcap::browse
