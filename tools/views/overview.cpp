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
        profile_(context.profile),
        page_(context.page),
        tree_(profile_.groups.front().tree),
        subtrees_(sum_subtrees(tree_)),
        children_(tree_),
        totals_(profile_.functions.size()),
        metric_(choose_metric()),
        whole_(std::abs(static_cast<double>(metric_.total(subtrees_.front())))),
        shown_(totals_.size()),
        listed_(totals_.size()) {
    add_function_totals(tree_, subtrees_, children_, totals_);
  }

  void print() {
    const std::vector<FunctionIndex> ranked =
        ranked_by([&](const FunctionTotal& one) { return std::abs(metric_.self(one.values)); });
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
    if (!sort.empty()) return SortKey::named(sort, profile_, SortKey::Scope::kSelf).metric;
    const Metric usual = profile_.main_metric();
    return usual.total(subtrees_.front()) == 0 && profile_.has_counts ? Metric::calls() : usual;
  }

  [[nodiscard]] double self_share(FunctionIndex function) const {
    return std::abs(static_cast<double>(metric_.self(totals_[function].values))) /
           std::max(whole_, 1.0);
  }

  // Without those that have nothing. Ties go by name, so that a repeatable run gives the same
  // report.
  template <class Size>
  [[nodiscard]] std::vector<FunctionIndex> ranked_by(Size size) const {
    std::vector<FunctionIndex> functions;
    for (const FunctionTotal& total : totals_) {
      if (total.present && size(total) > 0) functions.push_back(total.function);
    }
    std::ranges::sort(functions, [&](FunctionIndex a, FunctionIndex b) {
      return size(totals_[a]) != size(totals_[b]) ? size(totals_[a]) > size(totals_[b])
                                                  : context_.name_of(a) < context_.name_of(b);
    });
    return functions;
  }

  template <class Print>
  [[nodiscard]] std::vector<std::string> lines_of(Print print) const {
    std::stringstream text;
    Page page(text, Layout::kText, page_.width());
    print(Context{profile_, context_.options, page});
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    return lines;
  }

  [[nodiscard]] std::string title_for(const char* scope) const {
    return metric_.source == Metric::Source::kTime ? scope
                                                   : fmt::format("{} {}", scope, metric_.name);
  }

  // For each of the functions: its callers, with what it cost under each. Largest first.
  using Callers = std::vector<std::pair<double, FunctionIndex>>;
  [[nodiscard]] std::map<FunctionIndex, Callers> callers_of(
      std::span<const FunctionIndex> functions, const Metric& metric) const {
    std::vector<bool> wanted(totals_.size());
    for (const FunctionIndex function : functions) wanted[function] = true;
    std::map<std::pair<FunctionIndex, FunctionIndex>, double> sums;
    for (PathIndex index = 1; index < tree_.size(); ++index) {
      const Path& path = tree_[index];
      const FunctionIndex caller = tree_[path.parent].function;
      if (!wanted[path.function] || path.parent == CallTree::kRoot || caller == path.function ||
          profile_.functions[caller].is_fold())
        continue;
      // A folded call is taken to cost what the function's calls do on average.
      const Values& all = totals_[path.function].values;
      sums[{path.function, caller}] += std::abs(
          path.values.is_folded_call()
              ? static_cast<double>(metric.self(all)) * static_cast<double>(path.values.calls) /
                    static_cast<double>(std::max<uint64_t>(all.calls, 1))
              : static_cast<double>(metric.self(path.values)));
    }
    std::map<FunctionIndex, Callers> callers;
    for (const auto& [call, amount] : sums) callers[call.first].emplace_back(amount, call.second);
    for (auto& [function, all] : callers)
      std::ranges::stable_sort(all, std::greater(), &Callers::value_type::first);
    return callers;
  }

  void add_main_caller(Row& row, const Callers& callers) const {
    constexpr Row::Column kColumn{"mostly called from", ""};
    double sum = 0;
    for (const auto& [amount, caller] : callers) sum += amount;
    const double share = sum > 0 ? callers.front().first / sum : 1;
    if (callers.empty() || share < 0.1) {
      row.text(kColumn, callers.empty() ? "" : counted(callers.size(), "caller"));
    } else {
      row.name(kColumn, context_.name_of(callers.front().second),
               callers.size() > 1 ? fmt::format(" ({:.0f}%)", 100 * share) : "");
    }
  }

  void print_table(Table& table) {
    table.say_nothing_of_marks();
    table.print();
    has_unsure_numbers_ |= table.has_unsure_numbers();
  }

  void print_functions(std::span<const FunctionIndex> functions) {
    const bool is_calls = metric_.source == Metric::Source::kCalls;
    std::map<FunctionIndex, Callers> callers = callers_of(functions, metric_);
    page_.put("");
    page_.say(
        is_calls ? "Most called functions" : "Most expensive functions, without their callees",
        Tone::kStrong);
    Table table(page_);
    for (const FunctionIndex function : functions) {
      const Values& values = totals_[function].values;
      shown_[function] = static_cast<double>(metric_.self(values));
      table.add([&](Row& row) {
        add_self(row, {is_calls ? "calls" : title_for("self"), ""}, metric_, values);
        add_share(row, metric_, metric_.self(values), whole_);
        if (!is_calls && profile_.has_counts)
          values.shown_calls() != 0 ? add_calls(row, profile_, values)
                                    : void(row.blank({"calls", ""}));
        row.name({"function", ""}, context_.name_of(function));
        if (!callers.empty()) add_main_caller(row, callers[function]);
      });
    }
    print_table(table);
  }

  void print_digest(size_t most_rows) {
    const std::string title =
        metric_.source == Metric::Source::kCalls ? "with callees" : title_for("total");
    page_.put("");
    page_.say("Call tree (a > b: most of a's cost is in its callee b, whose numbers the row shows)",
              Tone::kStrong);
    Table table(page_);
    for (const DigestRow& one : digest_tree(tree_, subtrees_, children_, metric_, most_rows)) {
      const std::string indent(2 * std::min(one.depth, kMostIndentedLevels), ' ');
      const PathIndex last = one.chain.empty() ? CallTree::kRoot : one.chain.back();
      const Values& values = tree_[last].values;
      const Subtree& subtree = one.chain.empty() ? one.smaller : subtrees_[last];
      std::vector<std::string_view> names;
      names.reserve(one.chain.size());
      for (const PathIndex path : one.chain)
        names.push_back(context_.name_of(tree_[path].function));
      for (const PathIndex path : one.chain) {
        if (path == one.chain.front() || path == last)
          listed_[tree_[path].function] += static_cast<double>(metric_.total(subtrees_[path]));
      }
      table.add([&](Row& row) {
        add_total(row, {title, ""}, metric_, values, subtree);
        add_share(row, metric_, metric_.total(subtree), whole_);
        if (profile_.has_counts)
          values.shown_calls() != 0 ? add_calls(row, profile_, values)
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
    std::vector<double> largest(totals_.size());
    for (PathIndex path = 1; path < tree_.size(); ++path)
      largest[tree_[path].function] = std::max(largest[tree_[path].function],
                                               static_cast<double>(metric_.total(subtrees_[path])));
    std::string text;
    size_t left_out = 0;
    for (const FunctionIndex function :
         ranked_by([&](const FunctionTotal& one) { return metric_.total(one.subtree); })) {
      const auto total = static_cast<double>(metric_.total(totals_[function].subtree));
      if (total <= whole_ * kAlwaysShownShare) break;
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
    if (!profile_.has_metric("wait")) return;
    const Metric wait = profile_.metric_named("wait");
    const auto time = static_cast<double>(subtrees_.front().total_ns);
    const auto wait_of = [&](const FunctionTotal& one) {
      return static_cast<double>(wait.self(one.values));
    };
    std::vector<FunctionIndex> functions;
    for (const FunctionIndex function : ranked_by(wait_of)) {
      if (wait_of(totals_[function]) <=
          time * (functions.size() < kUsualWaits ? 0.005 : kAlwaysShownShare))
        break;
      functions.push_back(function);
    }
    std::map<FunctionIndex, Callers> callers = callers_of(functions, wait);
    std::vector<std::string> items;
    for (const FunctionIndex function : functions) {
      const Values& values = totals_[function].values;
      const bool names_caller = values.is_library && !callers[function].empty();
      items.push_back(fmt::format(
          "{}{} in {}{}", wait.is_self_unsure(values) ? "about " : "",
          format_time(wait_of(totals_[function])),
          fit_name(context_.name_of(function), kRoomForNameInProse),
          names_caller ? " from " + fit_name(context_.name_of(callers[function].front().second),
                                             kRoomForNameInProse)
                       : ""));
    }
    if (!items.empty()) page.say(fmt::format("Longest waits: {}", fmt::join(items, ", ")));
  }

  void print_next_steps(const std::vector<FunctionIndex>& ranked) const {
    const std::string where =
        context_.options.recording.empty() ? "" : " " + shell_quoted(context_.options.recording);
    const auto first = std::ranges::find_if(ranked, [&](FunctionIndex one) {
      return one >= FunctionTable::kFirstReal && !totals_[one].values.is_library;
    });
    const std::string focus =
        first == ranked.end()
            ? ""
            : fmt::format(" --focus {} --view {}", shell_quoted(profile_.names[*first].brief),
                          totals_[*first].values.has_work             ? "source"
                          : callers_of({&*first, 1}, metric_).empty() ? "tree"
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
  const Profile& profile_;
  Page& page_;
  const CallTree& tree_;
  std::vector<Subtree> subtrees_;
  Children children_;
  std::vector<FunctionTotal> totals_;
  Metric metric_;
  double whole_;
  std::vector<double> shown_;   // By function: how much of it the list shows,
  std::vector<double> listed_;  // and how much the tree does.
  bool has_unsure_numbers_ = false;
};

}  // namespace

void print_overview(const Context& context) {
  if (context.profile.groups.empty()) {
    context.page.say("There are no calls to show.");
    return;
  }
  Overview(context).print();
}

}  // namespace callcap::views
