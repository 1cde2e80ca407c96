// The default view, which fits one screen. It answers, in this order: what costs most, how is it
// reached, and what to type next.
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "common/support/strings.h"
#include "tools/views/columns.h"
#include "tools/views/digest.h"
#include "tools/views/short_names.h"

namespace callcap::views {
namespace {

constexpr size_t kScreenLines = 45;
constexpr size_t kUsualFunctions = 10;
constexpr size_t kFewestTreeRows = 3;
constexpr size_t kMostIndentedLevels = 12;
constexpr size_t kRoomForNameInProse = 40;
constexpr double kAlwaysShownShare = 0.05;

class Overview {
 public:
  explicit Overview(const Context& context)
      : context_(context),
        query_(context.query),
        page_(context.page),
        tree_(query_.tree()),
        metric_(choose_metric()),
        whole_(metric_.size_of(tree_.total())),
        shown_(query_.functions.size()),
        listed_(query_.functions.size()) {
    give_kernels_share_to_its_calls();
  }

  void print() {
    const std::vector<FunctionIndex> ranked = ranked_by(
        [&](const FunctionTotal& one) { return std::abs(metric_.of(own_of(one.function))); });
    const auto large = static_cast<size_t>(std::ranges::count_if(
        ranked, [&](FunctionIndex one) { return self_share(one) > kAlwaysShownShare; }));
    // What stands under the tree gives way when many warnings or many large functions need the
    // room.
    constexpr size_t kFixedLines =
        11;  // Headings, blank lines, the legend, and the lines on spread and on what next.
    size_t left = kScreenLines -
                  std::min(kScreenLines, page_.lines() + kFixedLines + large + kFewestTreeRows);
    std::vector<std::string> waits =
        lines_of([&](const Context& context) { print_waits(context.page); });
    std::vector<std::string> stalls;
    for (size_t most = 1; most <= 2; ++most) {
      std::vector<std::string> more =
          lines_of([&](const Context& context) { print_worst_stalls(context, most); });
      if (waits.size() + more.size() <= left) stalls = std::move(more);
    }
    left -= std::min(left, waits.size() + stalls.size());
    const size_t functions =
        std::min(ranked.size(),
                 large + std::min(left / 2, kUsualFunctions - std::min(kUsualFunctions, large)));
    print_functions(std::span(ranked).first(functions));
    print_digest(kFewestTreeRows + left - (functions - large));
    page_.put("");
    constexpr size_t kClosingLines = 2;
    print_spread_out(kScreenLines - std::min(kScreenLines, page_.lines() + waits.size() +
                                                               stalls.size() + kClosingLines));
    for (const std::string& line : waits) page_.put(line);
    for (const std::string& line : stalls) page_.put(line, Tone::kWarning);
    if (has_unsure_numbers_) page_.say(kUnsureLegend, Tone::kFaint);
    print_next_steps(ranked);
  }

 private:
  // A few brief calls may have no time left once the hooks' cost is taken off.
  [[nodiscard]] Metric choose_metric() const {
    const std::string& sort = context_.options.pruning.sort;
    if (!sort.empty()) return SortKey::named(sort, query_, SortKey::Scope::kSelf).metric;
    const Metric usual = query_.main_metric();
    return usual.of(tree_.total()) == 0 && query_.has_counts ? Metric(Metric::kCalls) : usual;
  }

  // The kernel's time is spread over hundreds of functions, none of which the reader has written.
  // So the list has it in the library's call that led there, or else in one row.
  void give_kernels_share_to_its_calls() {
    const std::optional<FunctionIndex> kernel = query_.functions.find(Function::kernel());
    if (!kernel || contains(query_.focus, *kernel) || tree_.function(*kernel).subtree.is_zero())
      return;
    for (const FunctionTotal& total : tree_.functions()) {
      if (query_.functions[total.function].library == Function::kKernel)
        with_kernel_[total.function] = {};
    }
    for (const FunctionTotal& caller : tree_.callers_of(*kernel, metric_)) {
      const FunctionIndex owner =
          query_.functions[caller.function].library.empty() ? *kernel : caller.function;
      with_kernel_.try_emplace(owner, tree_.function(owner).values).first->second.cost() +=
          caller.subtree;
    }
  }

  [[nodiscard]] const Values& own_of(FunctionIndex function) const {
    const auto found = with_kernel_.find(function);
    return found != with_kernel_.end() ? found->second : tree_.function(function).values;
  }

  [[nodiscard]] double self_share(FunctionIndex function) const {
    return metric_.size_of(own_of(function)) / std::max(whole_, 1.0);
  }

  // Without those that have nothing. Ties go by name, so that a repeatable run gives the same
  // report.
  template <class Size>
  [[nodiscard]] std::vector<FunctionIndex> ranked_by(Size size) const {
    std::vector<FunctionIndex> functions;
    for (const FunctionTotal& total : tree_.functions()) {
      if (size(total) > 0) functions.push_back(total.function);
    }
    std::ranges::sort(functions, [&](FunctionIndex a, FunctionIndex b) {
      return size(tree_.function(a)) != size(tree_.function(b))
                 ? size(tree_.function(a)) > size(tree_.function(b))
                 : context_.name_of(a) < context_.name_of(b);
    });
    return functions;
  }

  template <class Print>
  [[nodiscard]] std::vector<std::string> lines_of(Print print) const {
    std::stringstream text;
    Page page(text, Layout::kText, page_.width());
    print(Context{query_, context_.options, page});
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    return lines;
  }

  [[nodiscard]] std::string title_for(const char* scope) const {
    return metric_.id == Metric::kTime ? scope : fmt::format("{} {}", scope, metric_.name);
  }

  // Its callers, with what it cost by itself under each. Largest first.
  using Callers = std::vector<std::pair<double, FunctionIndex>>;
  [[nodiscard]] Callers callers_of(FunctionIndex function, const Metric& metric) const {
    // A folded call is taken to cost what the function's calls do on average.
    const Values& all = tree_.function(function).values;
    const double mean =
        metric.id == Metric::kCalls
            ? 0
            : metric.size_of(all) / static_cast<double>(std::max<uint64_t>(all.calls, 1));
    Callers callers;
    for (const FunctionTotal& one : tree_.callers_of(function, metric)) {
      const Function& caller = query_.functions[one.function];
      const bool has_taken_it = with_kernel_.contains(function) && !caller.library.empty() &&
                                query_.functions[function].library == Function::kKernel;
      if (one.function != function && !caller.is_fold() && !has_taken_it)
        callers.emplace_back(
            metric.size_of(with_kernel_.contains(function) ? one.subtree : one.values) +
                mean * static_cast<double>(one.folded_calls),
            one.function);
    }
    std::ranges::stable_sort(callers, std::greater(), &Callers::value_type::first);
    return callers;
  }

  static double share_of_first(const Callers& callers) {
    double sum = 0;
    for (const auto& [amount, caller] : callers) sum += amount;
    return sum > 0 ? callers.front().first / sum : 1;
  }

  void add_main_caller(Row& row, const Callers& callers) const {
    constexpr Row::Column kColumn{"mostly called from", ""};
    const double share = share_of_first(callers);
    if (callers.empty() || share < 0.1) {
      row.text(kColumn, callers.empty() ? "" : counted(callers.size(), "caller"));
    } else {
      row.name(kColumn, context_.name_of(callers.front().second),
               callers.size() > 1 ? fmt::format(" ({:.0f}%)", 100 * share) : "");
    }
    row.let_last_cell_repeat();
  }

  void print_table(Table& table) {
    table.say_nothing_of_marks();
    table.print();
    has_unsure_numbers_ |= table.has_unsure_numbers();
  }

  void print_functions(std::span<const FunctionIndex> functions) {
    const bool is_calls = metric_.id == Metric::kCalls;
    const bool has_callers = std::ranges::any_of(
        functions, [&](FunctionIndex one) { return !callers_of(one, metric_).empty(); });
    page_.put("");
    page_.say(
        is_calls ? "Most called functions" : "Most expensive functions, without their callees",
        Tone::kStrong);
    Table table(page_);
    for (const FunctionIndex function : functions) {
      const Values& values = own_of(function);
      shown_[function] = static_cast<double>(metric_.of(values));
      table.add([&](Row& row) {
        add_self(row, {is_calls ? "calls" : title_for("self"), ""}, metric_, values);
        add_share(row, metric_, metric_.of(values), whole_);
        if (!is_calls && query_.has_counts)
          values.shown_calls() != 0 ? add_calls(row, query_, values)
                                    : void(row.blank({"calls", ""}));
        row.name({"function", ""}, context_.name_of(function));
        if (has_callers) add_main_caller(row, callers_of(function, metric_));
        add_place(row, query_.functions[function]);
      });
    }
    print_table(table);
  }

  void print_digest(size_t most_rows) {
    const std::string title = metric_.id == Metric::kCalls ? "with callees" : title_for("total");
    page_.put("");
    page_.say("Call tree (a > b: most of a's cost is in its callee b, whose numbers the row shows)",
              Tone::kStrong);
    Table table(page_);
    for (const DigestRow& one : digest_tree(tree_, metric_, most_rows)) {
      const std::string indent(2 * std::min(one.depth, kMostIndentedLevels), ' ');
      const PathIndex last = one.chain.empty() ? CallTree::kRoot : one.chain.back();
      const Values& values = tree_[last].values;
      const Cost& subtree = one.chain.empty() ? one.smaller : tree_.total(last);
      std::vector<std::string_view> names;
      names.reserve(one.chain.size());
      for (const PathIndex path : one.chain)
        names.push_back(context_.name_of(tree_[path].function));
      for (const PathIndex path : one.chain) {
        if (path == one.chain.front() || path == last)
          listed_[tree_[path].function] += static_cast<double>(metric_.of(tree_.total(path)));
      }
      table.add([&](Row& row) {
        add_total(row, {title, ""}, metric_, values, subtree);
        add_share(row, metric_, metric_.of(subtree), whole_);
        if (query_.has_counts)
          values.shown_calls() != 0 ? add_calls(row, query_, values)
                                    : void(row.blank({"calls", ""}));
        if (!names.empty()) {
          row.names({"function", ""}, names, indent, recursion_note(values));
          return;
        }
        row.text(
            {"function", ""},
            counted(one.smaller_callees, one.depth == 0 ? "smaller function" : "smaller callee"),
            indent);
        row.tone = Tone::kFaint;
      });
    }
    print_table(table);
  }

  // Those that are large with their callees, but on no one path.
  void print_spread_out(size_t most_lines) {
    std::vector<double> largest(query_.functions.size());
    for (PathIndex path = 1; path < tree_.size(); ++path)
      largest[tree_[path].function] = std::max(largest[tree_[path].function],
                                               static_cast<double>(metric_.of(tree_.total(path))));
    std::string text;
    size_t left_out = 0;
    for (const FunctionIndex function :
         ranked_by([&](const FunctionTotal& one) { return metric_.of(one.subtree); })) {
      const auto total = static_cast<double>(metric_.of(tree_.function(function).subtree));
      if (total <= whole_ * kAlwaysShownShare) break;
      if (query_.functions[function].library == Function::kKernel) continue;
      if (std::max({shown_[function], listed_[function], largest[function]}) > total / 2) continue;
      const std::string more = fmt::format(
          "{}{} {:.0f}%", text.empty() ? "Spread over many paths, with callees: " : ", ",
          fit_name(context_.name_of(function), kRoomForNameInProse), 100 * total / whole_);
      const size_t width = page_.width() - std::min<size_t>(page_.width() - 1, 2);
      if (left_out != 0 || wrap(text + more + ", and 99 more", width).size() > most_lines) {
        ++left_out;
      } else {
        text += more;
      }
    }
    if (!text.empty())
      page_.say(left_out != 0 ? fmt::format("{}, and {} more", text, left_out) : text);
  }

  void print_waits(Page& page) const {
    constexpr size_t kUsualWaits = 3;
    if (!query_.has(Metric::kWait)) return;
    const Metric wait = query_.require(Metric::kWait);
    const auto time = static_cast<double>(tree_.total().ns);
    const auto wait_of = [&](const FunctionTotal& one) {
      return static_cast<double>(wait.of(one.values));
    };
    std::vector<FunctionIndex> functions;
    for (const FunctionIndex function : ranked_by(wait_of)) {
      if (wait_of(tree_.function(function)) <=
          time * (functions.size() < kUsualWaits ? 0.005 : kAlwaysShownShare))
        break;
      functions.push_back(function);
    }
    std::vector<std::string> items;
    for (const FunctionIndex function : functions) {
      const Values& values = tree_.function(function).values;
      const Callers callers = values.is_library ? callers_of(function, wait) : Callers();
      const auto name = [&](FunctionIndex one) {
        return fit_name(context_.name_of(one), kRoomForNameInProse);
      };
      std::string& item =
          items.emplace_back(fmt::format("{}{} in {}", wait.is_self_unsure(values) ? "about " : "",
                                         format_time(wait.size_of(values)), name(function)));
      if (callers.empty()) continue;
      const double percent = std::round(100 * share_of_first(callers));
      item += percent == 100 ? " from " + name(callers.front().second)
                             : fmt::format(" ({}% from {})", percent, name(callers.front().second));
    }
    if (!items.empty()) page.say(fmt::format("Longest waits: {}", fmt::join(items, ", ")));
  }

  void print_next_steps(const std::vector<FunctionIndex>& ranked) const {
    const std::string where =
        context_.options.recording.empty() ? "" : " " + shell_quoted(context_.options.recording);
    const auto first = std::ranges::find_if(ranked, [&](FunctionIndex one) {
      return one >= FunctionTable::kFirstReal && !tree_.function(one).values.is_library;
    });
    const std::string focus =
        first == ranked.end()
            ? ""
            : fmt::format(
                  " --focus {} --view {}", shell_quoted(query_.names[*first].brief),
                  tree_.function(*first).values.has_work || !query_.line_times.of(*first).empty()
                      ? "source"
                  : callers_of(*first, metric_).empty() ? "tree"
                                                        : "callers");
    for (const std::string& text :
         {fmt::format("callcap browse{0}, callcap html{0}, or callcap report{0}{1}", where, focus),
          fmt::format("callcap browse{0}, or callcap report{0}{1}", where, focus),
          fmt::format("callcap browse{0}, callcap html{0}, or add --view flat", where),
          std::string("callcap browse, callcap html, or add --view flat")}) {
      if (display_width(text) + sizeof "Next:" > page_.width() &&
          !text.starts_with("callcap browse, callcap html, or add"))
        continue;
      page_.say("Next: " + text, Tone::kFaint);
      return;
    }
  }

  const Context& context_;
  const Query& query_;
  Page& page_;
  const Tree& tree_;
  Metric metric_;
  double whole_;
  std::vector<double> shown_;   // By function: how much of it the list shows,
  std::vector<double> listed_;  // and how much the tree does.
  std::map<FunctionIndex, Values> with_kernel_;
  bool has_unsure_numbers_ = false;
};

}  // namespace

void print_overview(const Context& context) {
  if (context.query.groups.empty()) {
    context.page.say("There are no calls to show.");
    return;
  }
  Overview(context).print();
}

}  // namespace callcap::views
