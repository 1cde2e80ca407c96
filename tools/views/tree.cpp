#include <fmt/format.h>

#include <algorithm>

#include "common/support/strings.h"
#include "tools/model/headline.h"
#include "tools/views/columns.h"
#include "tools/views/tree_lines.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kMostGroupsExpanded = 4;
constexpr size_t kMostGroupsListed = 12;
constexpr size_t kStallsAfterTree = 3;

class TreeView {
 public:
  explicit TreeView(const Context& context)
      : context_(context),
        query_(context.query),
        key_(SortKey::named(context.options.pruning.sort, query_, SortKey::Scope::kTotal)),
        waits_(shows_wait(context, key_)) {}

  void print_for_people() {
    const size_t count = query_.groups.size();
    const size_t expanded =
        context_.prunes_by_default() ? std::min(count, kMostGroupsExpanded) : count;
    size_t lines_left = context_.options.screen_lines;
    for (size_t index = 0; index < expanded; ++index) {
      // Each group takes what it needs of its share, and the busiest has the largest share.
      const size_t lines =
          std::max<size_t>(index + 1 == expanded ? lines_left : lines_left * 2 / 3, 6);
      lines_left -= std::min(lines_left, print_group(query_.groups[index], lines));
    }
    for (size_t index = expanded; index < std::min(count, kMostGroupsListed); ++index) {
      const Query::Group& group = query_.groups[index];
      context_.page.say(fmt::format("{}; to expand: --thread {}",
                                    heading_of(group, group.tree->total()),
                                    shell_quoted(query_.threads[group.threads.front()].name)));
    }
    if (count > std::max(expanded, kMostGroupsListed)) {
      context_.page.say(counted(count - kMostGroupsListed, "more group") +
                        " of threads; see --all");
    }
    print_worst_stalls(context_, kStallsAfterTree);
  }

  void print_for_scripts() {
    Table table(context_.page);
    const auto fill = [&](Row& row, std::string_view threads, const OutlineLine& line,
                          std::string_view path) {
      row.text({"", "threads"}, threads);
      add_numbers(row, line, 0);
      add_script_columns(row, query_, line.values, line.subtree);
      row.text({"", "path"}, path);
    };
    table.declare([&](Row& row) { fill(row, "", {}, ""); });
    for (const Query::Group& group : query_.groups) {
      const RankedTree ranked(*group.tree, key_);
      for_each_path_line(ranked, rules_for(ranked, context_, 0, false), context_,
                         [&](const OutlineLine& line, std::string_view path) {
                           table.add([&](Row& row) { fill(row, group.label, line, path); });
                         });
    }
  }

 private:
  [[nodiscard]] std::string heading_of(const Query::Group& group, const Cost& all) const {
    const uint64_t wait = all.wait_ns;
    const std::string waiting =
        wait > all.ns / 100
            ? fmt::format(", {}% waiting", std::min<uint64_t>(wait / (all.ns / 100 + 1), 100))
            : "";
    return fmt::format(
        "{}: {}{}", describe_group(query_, group),
        query_.has_times() ? format_time(static_cast<double>(all.ns)) : counted(all.calls, "call"),
        waiting);
  }

  size_t print_group(const Query::Group& group, size_t most_lines) {
    const RankedTree ranked(*group.tree, key_);
    const OutlineRules rules = rules_for(ranked, context_, most_lines, false);
    Table table(context_.page);
    table.expect_to_add_again();
    size_t lines = 0;
    const auto add_rows = [&] {
      lines = 0;
      outline_tree(ranked, rules, [&](const OutlineLine& line) {
        ++lines;

        table.add([&](Row& row) {
          add_numbers(row, line, ranked.whole());
          add_line(row, {"function", ""}, line.hot ? "* " : "  ", line, ranked, rules, context_);
          if (line.hot) row.tone = Tone::kStrong;
          if (line.chain.empty()) row.tone = Tone::kFaint;
        });
      });
    };
    add_rows();
    context_.page.heading(heading_of(group, ranked.tree.total()), "* hot path");
    table.print(add_rows);
    return lines + 2;
  }

  void add_numbers(Row& row, const OutlineLine& line, double whole) const {
    const bool is_merged = line.merged_paths != 0;
    const auto add_percent_after = [&](Metric::Id id) {
      if (key_.metric.id == id) add_share(row, key_.metric, key_.metric.of(line.subtree), whole);
    };
    if (query_.has_times()) {
      add_times(row, key_, true, line.values, line.subtree);
      if (is_time(key_.metric)) add_share(row, key_.metric, key_.metric.of(line.subtree), whole);
      is_merged ? void(row.blank({key_.metric.id == Metric::kCpu ? "self cpu" : "self", ""}))
                : add_times(row, key_, false, line.values, line.subtree);
    }
    for (const Metric& metric : query_.optional_metrics) {
      if (!metric.is_column || (metric.id == Metric::kWait && !waits_ && !row.is_for_scripts()))
        continue;
      const int64_t total = metric.of(line.subtree);
      add_extra(row, {metric.name, metric.name}, metric, line.values, total,
                metric.is_total_unsure(line.values, line.subtree));
      add_percent_after(metric.id);
      add_extra(row, {"", "self_" + metric.name}, metric, line.values, metric.of(line.values),
                false);
    }
    if (key_.metric.id == Metric::kCalls) {
      row.amount({"with callees", ""}, line.subtree.calls, Unit::kCount);
      add_percent_after(Metric::kCalls);
    }
    add_calls(row, query_, line.values);
    if (is_merged && query_.has_longest()) {
      row.blank({"longest", ""});
    } else {
      add_longest(row, query_, line.values);
    }
  }

  const Context& context_;
  const Query& query_;

  SortKey key_;
  bool waits_;
};

}  // namespace

void print_tree(const Context& context) {
  TreeView view(context);
  context.page.is_for_scripts() ? view.print_for_scripts() : view.print_for_people();
}

}  // namespace callcap::views
