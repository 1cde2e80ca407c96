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
  bool is_unknown = false;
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
  const bool is_wall_time = metric.id == Metric::kTime;
  const std::string title = is_wall_time ? scope : metric.name;
  const std::string key = is_wall_time ? title + "_ns" : title;
  const auto add_side = [&](const char* which, const Figure& figure) {
    if (is_brief) return;
    const bool is_marked = figure.is_unsure && !comparison.has_several_runs();
    row.has_unsure_number |= is_marked;
    const std::string shown = fmt::format("{} {}", which, title);
    const std::string for_scripts = fmt::format("{}_{}", which, key);
    figure.is_unknown
        ? row.unknown({shown, for_scripts})
        : row.number({shown, for_scripts},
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
  if (metric.id == Metric::kCalls && before.exists != after.exists)
    shown = after.exists ? "new" : "gone";
  row.number({is_brief ? title + " change" : "change", key + "_change"},
             after.is_unknown ? "-" : shown,
             after.is_unknown ? "-" : fmt::format("{:.0f}", change));
  if (!comparison.has_several_runs()) return;
  row.number({"", "old_" + key + "_spread"}, "", fmt::format("{:.0f}", before.series.spread()));
  row.number({"", "new_" + key + "_spread"}, "", fmt::format("{:.0f}", after.series.spread()));
  row.flag(key + "_is_noise", is_noise);
}

// Nobody has counted the calls of a library row that has none.
bool is_unknown(const Metric& metric, const Values& before, const Values& after) {
  return metric.id == Metric::kCalls && (before.has_unknown_calls() || after.has_unknown_calls());
}

void add_metric(Row& row, const Comparison& comparison, const Metric& metric, PathIndex path,
                bool is_brief) {
  const auto figure_of = [&](const compare::Side& side) {
    const auto value_of = [&](const Tree& run) {
      return metric.of(metric.id == Metric::kCalls ? run[path].values : run.total(path));
    };
    return Figure{side.series(value_of),
                  metric.is_total_unsure(side.tree[path].values, side.tree.total(path)),
                  side.has_path[path],
                  is_unknown(metric, comparison.before.tree[path].values,
                             comparison.after.tree[path].values)};
  };
  add_figures(row, comparison, metric, "total", figure_of(comparison.before),
              figure_of(comparison.after), is_brief);
}

std::vector<Metric> calls_first(const Comparison& comparison) {
  std::vector<Metric> metrics = comparison.metrics();
  std::ranges::stable_partition(metrics,
                                [](const Metric& one) { return one.id == Metric::kCalls; });
  return metrics;
}

// As `callcap report` counts them.
uint64_t calls_as_recorded(const Tree& run) {
  uint64_t calls = run.total().extras[Metric::kMergedCalls];
  for (const PathIndex path : run.indexes()) {
    const Values& values = run[path].values;
    calls += values.is_library || values.is_inlined ? 0 : values.calls;
  }
  return calls;
}

// Six columns of numbers leave little room for a path, so calls come with one more metric: the one
// asked for, an exact one that changed, or time.
std::vector<Metric> columns_for(const Comparison& comparison, const Options& options,
                                const Page& page) {
  std::vector<Metric> metrics = calls_first(comparison);
  if (page.layout() != Layout::kText || metrics.size() <= 2) return metrics;
  auto second = std::ranges::find(metrics, options.pruning.sort, &Metric::name);
  if (second == metrics.end()) {
    second = std::ranges::find_if(metrics.begin() + 1, metrics.end(), [&](const auto& one) {
      return one.unit != Unit::kTime &&
             one.of(comparison.before.tree.total()) != one.of(comparison.after.tree.total());
    });
  }
  return {metrics[0], second != metrics.end() && second != metrics.begin() ? *second : metrics[1]};
}

// Where the change begins stays, and so does where it ends.
void add_path(Row& row, const Context& context, const Tree& tree, PathIndex ancestor,
              PathIndex path, const char* branch) {
  std::vector<std::string_view> names;
  for (; path != ancestor; path = tree[path].parent)
    names.insert(names.begin(), context.name_of(tree[path].function));
  if (context.options.pruning.all) {
    row.text({"path", ""}, fmt::to_string(fmt::join(names, " > ")), branch,
             *branch == '|' ? "|    " : "   ");
  } else {
    row.names({"path", ""}, names, branch);
  }
}

void print_by_function(const Comparison& comparison, const Context& context) {
  const auto figure_of = [&](const compare::Side& side, const Metric& metric,
                             FunctionIndex function) {
    const auto own = [&](const compare::Side& one) -> const Values& {
      return one.tree.function(function).values;
    };
    const auto is_there = [&](const Tree& run) { return !run.function(function).values.is_zero(); };
    return Figure{
        side.series([&](const Tree& run) { return metric.of(run.function(function).values); }),
        metric.is_self_unsure(own(side)), side.series(is_there).mean() != 0,
        is_unknown(metric, own(comparison.before), own(comparison.after))};
  };
  const auto metrics = columns_for(comparison, context.options, context.page);
  const auto by =
      std::ranges::find(metrics, lowercase(trimmed(context.options.pruning.sort)), &Metric::name);
  const Metric& key = by != metrics.end() ? *by : metrics[std::min<size_t>(1, metrics.size() - 1)];
  // Real changes come before noise.
  std::vector<std::tuple<bool, double, FunctionIndex>> changes;
  for (FunctionIndex function = 0; function < context.query.functions.size(); ++function) {
    const auto change_in = [&](const Metric& metric) {
      return std::abs(figure_of(comparison.after, metric, function).series.mean() -
                      figure_of(comparison.before, metric, function).series.mean());
    };
    if (std::ranges::none_of(metrics, change_in)) continue;
    changes.emplace_back(!compare::is_noise(figure_of(comparison.before, key, function).series,
                                            figure_of(comparison.after, key, function).series),
                         change_in(key), function);
  }
  const std::string& min = context.options.pruning.min;
  const double minimum =
      min.empty()
          ? 0
          : minimum_amount(min, key, static_cast<double>(key.of(comparison.after.tree.total())));
  const size_t small =
      std::erase_if(changes, [&](const auto& one) { return std::get<1>(one) < minimum; });
  std::ranges::sort(changes, std::greater());
  const size_t dropped = small + keep_first(changes, context);
  Table table(context.page);
  const auto fill = [&](Row& row, FunctionIndex function) {
    for (const auto& metric : metrics)
      add_figures(row, comparison, metric, "self", figure_of(comparison.before, metric, function),
                  figure_of(comparison.after, metric, function));
    row.name({"function", "function"}, context.name_of(function));
  };
  table.declare([&](Row& row) { fill(row, 0); });
  for (const auto& change : changes) table.add([&](Row& row) { fill(row, std::get<2>(change)); });
  table.print();
  if (changes.empty()) context.page.say("no function changed");
  say_dropped(context, dropped, "function");
}

void print_changed_measures(const Comparison& comparison, Page& page) {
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

std::string headline_of(const Comparison& comparison) {
  std::string text;
  bool has_times = false;
  for (const auto& metric : calls_first(comparison)) {
    const auto whole_of = [](const compare::Side& side, const Metric& own) {
      return side.series([&](const Tree& run) {
        return own.id == Metric::kCalls ? static_cast<int64_t>(calls_as_recorded(run))
                                        : own.of(run.total());
      });
    };
    const compare::Series olds = whole_of(comparison.before, metric);
    const compare::Series news = whole_of(comparison.after, metric);
    const double before = olds.mean();
    const double after = news.mean();
    std::string change =
        before == 0 ? "new" : fmt::format("{:+.1f}%", 100 * (after - before) / std::abs(before));
    if (before == after) change = "=";
    if (compare::is_noise(olds, news)) change += ", noise";
    text += fmt::format(", {} {} -> {} ({})", metric.name, with_spread(olds, metric.unit),
                        with_spread(news, metric.unit), change);
    has_times |= metric.unit == Unit::kTime;
  }
  return text.substr(2) + (has_times && !comparison.has_several_runs() ? ", one run each" : "");
}

void print_diff(const Comparison& comparison, const std::string& title, const Options& options,
                Page& page) {
  PruningOptions pruning = options.pruning;
  pruning.all |= page.is_for_scripts();
  page.say(title + ": " + headline_of(comparison), Tone::kStrong);
  for (const std::string& warning : comparison.warnings()) page.warn(warning);
  print_filters(comparison.after.query, page);
  const bool has_blame = !page.is_for_scripts() && print_blame(comparison, options, page);
  print_refactorings(comparison.after.query, options, page);
  if (has_blame && page.layout() == Layout::kMarkdown && !pruning.all) return;

  const Context context{comparison.after.query, options, page};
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
      add_metric(row, comparison, metric, path, has_blame && metric.id == Metric::kWork);
    if (row.is_for_scripts()) {
      row.text({"", "path"}, comparison.path_text(CallTree::kRoot, path, true, ";"));
    } else {
      add_path(row, context, comparison.after.tree, cause, path, branch);
    }
  };
  table.declare([&](Row& row) { fill(row, CallTree::kRoot, CallTree::kRoot, ""); });
  const auto size_of = [&,
                        &key = metrics[std::min<size_t>(1, metrics.size() - 1)]](PathIndex path) {
    return std::abs(key.of(comparison.after.tree.total(path)) -
                    key.of(comparison.before.tree.total(path)));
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
  if (!page.is_for_scripts()) print_changed_measures(comparison, page);
  if (changes.appeared + changes.went != 0) {
    page.say(fmt::format("{} appeared and {} went", counted(changes.appeared, "path"),
                         format_count(changes.went)));
  }
}

}  // namespace callcap::views
