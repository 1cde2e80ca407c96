#include "tools/views/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include "tools/compare/changes.h"
#include "tools/compare/measures.h"
#include "tools/views/blame.h"
#include "tools/views/columns.h"

namespace callcap::views {
namespace {

using compare::Comparison;

constexpr size_t kScreenRows = 12;
constexpr size_t kFramesShown = 4;

void add_metric(Row& row, const Comparison& comparison, const Comparison::SharedMetric& metric,
                PathIndex path) {
  const bool is_time = metric.after.source == Metric::Source::kTime;
  const std::string title = is_time ? "total" : metric.after.name;
  const std::string key = is_time ? "total_ns" : title;
  const auto add_side = [&](const char* which, const compare::Side& side, const Metric& own) {
    const Values& values = side.tree[path].values;
    const int64_t value =
        own.source == Metric::Source::kCalls ? own.self(values) : own.total(side.subtrees[path]);
    row.amount({fmt::format("{} {}", which, title), fmt::format("{}_{}", which, key)}, value,
               own.unit, sampled_mark(is_time && values.total_sampled));
    return static_cast<double>(value);
  };
  const double before = add_side("old", comparison.before, metric.before);
  const double change = add_side("new", comparison.after, metric.after) - before;
  std::string shown =
      change == 0 ? "=" : (change > 0 ? "+" : "") + format_amount(change, metric.after.unit);
  if (metric.after.source == Metric::Source::kCalls) {
    if (!comparison.before.has_path[path]) shown = "new";
    if (!comparison.after.has_path[path]) shown = "gone";
  }
  row.number({"change", key + "_change"}, shown, fmt::format("{:.0f}", change));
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

std::string end_of_path(const Comparison& comparison, PathIndex ancestor, PathIndex path,
                        const Options& options) {
  PathIndex above = path;
  for (size_t frames = 0; above != ancestor && (frames < kFramesShown || options.pruning.all);
       ++frames) {
    above = comparison.after.tree[above].parent;
  }
  return (above != ancestor ? "... > " : "") +
         comparison.path_text(above, path, options.full_names);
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
    const auto before =
        static_cast<double>(metric.before.total(comparison.before.subtrees.front()));
    const auto after = static_cast<double>(metric.after.total(comparison.after.subtrees.front()));
    std::string change =
        before == 0 ? "new" : fmt::format("{:+.1f}%", 100 * (after - before) / std::abs(before));
    if (before == after) change = "=";
    text += fmt::format(", {} {} -> {} ({})", metric.after.name,
                        format_amount(before, metric.after.unit),
                        format_amount(after, metric.after.unit), change);
    has_times |= metric.after.unit == Unit::kTime;
  }
  return text.substr(2) + (has_times ? ", one run each" : "");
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

  const compare::Changes changes =
      compare::find_changes(comparison, pruning, pruning.all ? 0 : kScreenRows / (has_blame ? 2 : 1));
  Table table(page);
  const auto metrics = columns_for(comparison, options, page);
  const auto fill = [&](Row& row, PathIndex cause, PathIndex path, const char* branch) {
    for (const auto& metric : metrics) add_metric(row, comparison, metric, path);
    if (row.is_for_scripts()) {
      row.text({"", "path"}, comparison.path_text(CallTree::kRoot, path, true, ";"));
    } else {
      row.text({"path", ""}, end_of_path(comparison, cause, path, options), branch,
               *branch == '|' ? "|    " : "   ");
    }
  };
  table.declare([&](Row& row) { fill(row, CallTree::kRoot, CallTree::kRoot, ""); });
  for (const auto& [cause, effects] : changes.explanations) {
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
