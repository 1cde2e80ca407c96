#include "tools/views/diff.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/support/strings.h"
#include "tools/compare/changes.h"
#include "tools/compare/measures.h"
#include "tools/views/blame.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/short_names.h"

namespace callcap::views {
namespace {

using compare::Comparison;

constexpr size_t kScreenRows = 12;

// One number of one side.
struct Figure {
  compare::Series series;
  bool is_unsure = false;
  bool exists = true;
};

std::string with_spread(const compare::Series& series, Unit unit) {
  const std::string mean =
      format_amount(unit == Unit::kTime ? series.mean() : std::round(series.mean()), unit);
  return series.spread() > 0 && series.mean() != 0
             ? fmt::format("{} ±{:.0f}%", mean, 100 * series.spread() / std::abs(series.mean()))
             : mean;
}

// `scope` is "total" or "self". A brief one has the change alone.
void add_figures(Row& row, const Comparison& comparison, const Metric& metric, const char* scope,
                 const Figure& before, const Figure& after, bool is_brief = false) {
  const bool is_wall_time = metric.source == Metric::Source::kTime;
  const std::string title = is_wall_time ? scope : metric.name;
  const std::string key = is_wall_time ? title + "_ns" : title;
  const auto add_side = [&](const char* which, const Figure& figure) {
    if (is_brief) return;
    const bool is_marked = figure.is_unsure && !comparison.has_several_runs();
    row.has_unsure_number |= is_marked;
    row.number({fmt::format("{} {}", which, title), fmt::format("{}_{}", which, key)},
               std::string(unsure_mark(is_marked)) + with_spread(figure.series, metric.unit),
               fmt::format("{:.0f}", figure.series.mean()));
  };
  add_side("old", before);
  add_side("new", after);
  const double change = std::round(after.series.mean()) - std::round(before.series.mean());
  const bool is_noise = compare::is_noise(before.series, after.series);
  std::string shown =
      change == 0 ? "=" : (change > 0 ? "+" : "") + format_amount(change, metric.unit);
  if (is_noise) shown = "noise";
  if (metric.source == Metric::Source::kCalls && before.exists != after.exists)
    shown = after.exists ? "new" : "gone";
  row.number({is_brief ? title + " change" : "change", key + "_change"}, shown,
             fmt::format("{:.0f}", change));
  if (!comparison.has_several_runs()) return;
  row.number({"", "old_" + key + "_spread"}, "", fmt::format("{:.0f}", before.series.spread()));
  row.number({"", "new_" + key + "_spread"}, "", fmt::format("{:.0f}", after.series.spread()));
  row.flag(key + "_is_noise", is_noise);
}

void add_metric(Row& row, const Comparison& comparison, const Comparison::SharedMetric& metric,
                PathIndex path, bool is_brief) {
  const auto figure_of = [&](const compare::Side& side, const Metric& own) {
    const auto value_of = [&](const compare::Run& run) {
      return own.source == Metric::Source::kCalls ? own.self(run.tree[path].values)
                                                  : own.total(run.subtrees[path]);
    };
    return Figure{side.series(value_of),
                  own.is_total_unsure(side.tree[path].values, side.subtrees[path]),
                  side.has_path[path]};
  };
  add_figures(row, comparison, metric.after, "total", figure_of(comparison.before, metric.before),
              figure_of(comparison.after, metric.after), is_brief);
}

std::vector<Comparison::SharedMetric> calls_first(const Comparison& comparison) {
  std::vector<Comparison::SharedMetric> metrics = comparison.metrics();
  std::ranges::stable_partition(
      metrics, [](const auto& one) { return one.after.source == Metric::Source::kCalls; });
  return metrics;
}

// Six columns of numbers leave little room for a path, so calls come with one more metric: the one
// asked for, an exact one that changed, or time.
std::vector<Comparison::SharedMetric> columns_for(const Comparison& comparison,
                                                  const Options& options, const Page& page) {
  std::vector<Comparison::SharedMetric> metrics = calls_first(comparison);
  if (page.layout() != Layout::kText || metrics.size() <= 2) return metrics;
  auto second = std::ranges::find(metrics, options.pruning.sort,
                                  [](const auto& one) { return one.after.name; });
  if (second == metrics.end()) {
    second = std::ranges::find_if(metrics.begin() + 1, metrics.end(), [&](const auto& one) {
      return one.after.unit != Unit::kTime &&
             one.before.total(comparison.before.subtrees.front()) !=
                 one.after.total(comparison.after.subtrees.front());
    });
  }
  return {metrics[0], second != metrics.end() && second != metrics.begin() ? *second : metrics[1]};
}

// Where the change begins stays, and so does where it ends.
void add_path(Row& row, const Context& context, const CallTree& tree, PathIndex ancestor,
              PathIndex path, const char* branch) {
  std::vector<std::string_view> names;
  for (; path != ancestor; path = tree[path].parent)
    names.insert(names.begin(), context.name_of(tree[path].function));
  if (context.options.pruning.all) {
    row.text({"path", ""}, fmt::to_string(fmt::join(names, " > ")), branch,
             *branch == '|' ? "|    " : "   ");
  } else if (context.page.layout() == Layout::kText) {
    row.names({"path", ""}, names, branch);
  } else {
    constexpr size_t kRoomInComment = 80;
    row.text({"path", ""}, fit_chain(names, kRoomInComment), branch);
  }
}

// By run, and then by function.
std::vector<std::vector<FunctionTotal>> totals_by_run(const compare::Side& side) {
  std::vector<std::vector<FunctionTotal>> totals(
      side.run_count(), std::vector<FunctionTotal>(side.profile.functions.size()));
  for (size_t run = 0; run < totals.size(); ++run)
    add_function_totals(side.run(run).tree, totals[run]);
  return totals;
}

void print_by_function(const Comparison& comparison, const Context& context) {
  const std::array totals{totals_by_run(comparison.before), totals_by_run(comparison.after)};
  const auto figure_of = [&](size_t side, const Metric& metric, FunctionIndex function) {
    Figure figure;
    for (const auto& run : totals[side])
      figure.series.values.push_back(static_cast<double>(metric.self(run[function].values)));
    figure.is_unsure = metric.is_self_unsure(totals[side].front()[function].values);
    figure.exists = std::ranges::any_of(
        totals[side], [&](const auto& run) { return !run[function].values.is_zero(); });
    return figure;
  };
  const auto metrics = columns_for(comparison, context.options, context.page);
  const auto by = std::ranges::find(metrics, lowercase(trimmed(context.options.pruning.sort)),
                                    [](const auto& one) { return one.after.name; });
  const Comparison::SharedMetric& key =
      by != metrics.end() ? *by : metrics[std::min<size_t>(1, metrics.size() - 1)];
  // Real changes come before noise.
  std::vector<std::tuple<bool, double, FunctionIndex>> changes;
  for (FunctionIndex function = 0; function < context.profile.functions.size(); ++function) {
    const auto change_in = [&](const Comparison::SharedMetric& metric) {
      return std::abs(figure_of(1, metric.after, function).series.mean() -
                      figure_of(0, metric.before, function).series.mean());
    };
    if (std::ranges::none_of(metrics, change_in)) continue;
    changes.emplace_back(!compare::is_noise(figure_of(0, key.before, function).series,
                                            figure_of(1, key.after, function).series),
                         change_in(key), function);
  }
  const std::string& min = context.options.pruning.min;
  const double minimum =
      min.empty()
          ? 0
          : minimum_amount(min, key.after,
                           static_cast<double>(key.after.total(comparison.after.subtrees.front())));
  const size_t small =
      std::erase_if(changes, [&](const auto& one) { return std::get<1>(one) < minimum; });
  std::ranges::sort(changes, std::greater());
  const size_t dropped = small + keep_first(changes, context);
  Table table(context.page);
  const auto fill = [&](Row& row, FunctionIndex function) {
    for (const auto& [before, after] : metrics)
      add_figures(row, comparison, after, "self", figure_of(0, before, function),
                  figure_of(1, after, function));
    row.name({"function", "function"}, context.name_of(function));
  };
  table.declare([&](Row& row) { fill(row, 0); });
  for (const auto& change : changes) table.add([&](Row& row) { fill(row, std::get<2>(change)); });
  table.print();
  if (changes.empty()) context.page.say("no function changed");
  say_dropped(context, dropped, "function");
}

void print_measures(const Comparison& comparison, Page& page) {
  Table table(page);
  for (const compare::MeasureChange& change : compare::compare_measures(comparison)) {
    table.add([&](Row& row) {
      row.number({"old mean", ""}, change.before ? change.measure->shown(*change.before) : "-", "");
      row.number({"new mean", ""}, change.after ? change.measure->shown(*change.after) : "-", "");
      const bool has_ratio = change.before && change.after && *change.before != 0;
      row.number({"change", ""},
                 has_ratio ? fmt::format("{:+.1f}%", 100 * (*change.after - *change.before) /
                                                         std::abs(*change.before))
                           : "-",
                 "");
      row.text({"verdict", ""}, change.verdict()).text({"measure", ""}, change.measure->name);
    });
  }
  table.print();
}

}  // namespace

std::string summary_of(const Comparison& comparison) {
  std::string text;
  bool has_times = false;
  for (const auto& metric : calls_first(comparison)) {
    const auto whole_of = [](const compare::Side& side, const Metric& own) {
      return side.series([&](const compare::Run& run) { return own.total(run.subtrees.front()); });
    };
    const compare::Series olds = whole_of(comparison.before, metric.before);
    const compare::Series news = whole_of(comparison.after, metric.after);
    const double before = olds.mean();
    const double after = news.mean();
    std::string change =
        before == 0 ? "new" : fmt::format("{:+.1f}%", 100 * (after - before) / std::abs(before));
    if (before == after) change = "=";
    if (compare::is_noise(olds, news)) change += ", noise";
    text +=
        fmt::format(", {} {} -> {} ({})", metric.after.name, with_spread(olds, metric.after.unit),
                    with_spread(news, metric.after.unit), change);
    has_times |= metric.after.unit == Unit::kTime;
  }
  return text.substr(2) + (has_times && !comparison.has_several_runs() ? ", one run each" : "");
}

void print_diff(const Comparison& comparison, const std::string& title, const Options& options,
                Page& page) {
  PruningOptions pruning = options.pruning;
  pruning.all |= page.is_for_scripts();
  page.say(title + ": " + summary_of(comparison), Tone::kStrong);
  for (const std::string& warning : comparison.warnings()) page.warn(warning);
  print_filters(comparison.after.profile, page);
  const bool has_blame = !page.is_for_scripts() && print_blame(comparison, options, page);
  print_refactorings(comparison.after.profile, options, page);
  if (has_blame && page.layout() == Layout::kMarkdown && !pruning.all) return;

  const Context context{comparison.after.profile, options, page};
  if (comparison.has_several_runs())
    page.say(
        "± is one standard deviation over the runs, and noise is a change that chance explains",
        Tone::kFaint);
  if (options.by_function) {
    print_by_function(comparison, context);
    return;
  }
  const compare::Changes changes = compare::find_changes(
      comparison, pruning, pruning.all ? 0 : kScreenRows / (has_blame ? 2 : 1));
  Table table(page);
  const auto metrics = columns_for(comparison, options, page);
  const auto fill = [&](Row& row, PathIndex cause, PathIndex path, const char* branch) {
    // Figures of work are long, and those that matter most stand above.
    for (const auto& metric : metrics)
      add_metric(row, comparison, metric, path, has_blame && metric.after.name == "work");
    if (row.is_for_scripts()) {
      row.text({"", "path"}, comparison.path_text(CallTree::kRoot, path, true, ";"));
    } else {
      add_path(row, context, comparison.after.tree, cause, path, branch);
    }
  };
  table.declare([&](Row& row) { fill(row, CallTree::kRoot, CallTree::kRoot, ""); });
  const auto size_of = [&,
                        &key = metrics[std::min<size_t>(1, metrics.size() - 1)]](PathIndex path) {
    return std::abs(key.after.total(comparison.after.subtrees[path]) -
                    key.before.total(comparison.before.subtrees[path]));
  };
  for (auto [cause, effects] : changes.explanations) {
    // Otherwise those that did the extra work themselves stay first.
    if (has_blame) std::ranges::stable_sort(effects, std::greater(), size_of);
    if (cause != CallTree::kRoot)
      table.add([&, path = cause](Row& row) { fill(row, CallTree::kRoot, path, ""); });
    for (const PathIndex effect : effects) {
      const char* branch = effect == effects.back() ? "`- " : "|- ";
      table.add([&, top = cause](Row& row) {
        fill(row, top, effect, top == CallTree::kRoot ? "" : branch);
      });
    }
  }
  table.print();
  if (changes.explanations.empty()) page.say("no path changed");
  if (changes.left_out != 0)
    page.say(fmt::format("({}; see --all)", counted(changes.left_out, "smaller change")),
             Tone::kFaint);
  if (!page.is_for_scripts()) print_measures(comparison, page);
  if (changes.appeared + changes.went != 0) {
    page.say(fmt::format("{} appeared and {} went", counted(changes.appeared, "path"),
                         format_count(changes.went)));
  }
}

}  // namespace callcap::views
