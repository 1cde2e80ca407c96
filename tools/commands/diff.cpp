#include <functional>
#include <sstream>

#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"
#include "tools/compare/verdict.h"
#include "tools/views/diff.h"

namespace callcap::commands {
namespace {

constexpr int kExitRuleFired = 1;
constexpr size_t kMostViolationsShown = 10;

struct DiffFormat {
  const char* name;
  views::Layout layout;
};

constexpr DiffFormat kDiffFormats[] = {{"text", views::Layout::kText},
                                       {"markdown", views::Layout::kMarkdown}};

struct DiffView {
  const char* name;
  bool by_function;
};
constexpr DiffView kDiffViews[] = {{"tree", false}, {"flat", true}};

std::string title_of(const Words& runs) {
  return runs.size() == 1 ? runs.front() : counted(runs.size(), "run");
}

struct Verdict : compare::Findings {
  std::string rule;
  std::string obstacle;
};

Verdict judge(const compare::Rule& rule, const compare::Comparison& comparison) try {
  return {compare::find_violations(rule, comparison), rule.text, ""};
} catch (const Failure& failure) {
  return {{}, rule.text, failure.what()};
}

void print(const Verdict& verdict, views::Page& page) {
  const size_t count = verdict.violations.size();
  for (size_t index = 0; index < std::min(count, kMostViolationsShown); ++index) {
    page.alert(fmt::format("FAIL '{}': {}", verdict.rule, verdict.violations[index]),
               views::Tone::kBad);
  }
  if (count > kMostViolationsShown) {
    page.alert(fmt::format("FAIL '{}': and {} more", verdict.rule, count - kMostViolationsShown),
               views::Tone::kBad);
  }
  if (!verdict.obstacle.empty()) {
    page.say(fmt::format("NOT JUDGED '{}'", verdict.rule), views::Tone::kBad);
    if (page.layout() == views::Layout::kMarkdown) page.say(verdict.obstacle);
  } else if (count == 0) {
    page.say(fmt::format("ok '{}'{}", verdict.rule,
                         verdict.has_excused_noise
                             ? ": past the limit, but the runs differ as much; record more of them"
                             : ""),
             views::Tone::kGood);
  }
}

void write_comment(const std::function<void(std::ostream&)>& write, std::ostream& out) {
  constexpr size_t kLongestComment = 65'000;  // GitHub refuses over 65,536 characters.
  std::ostringstream whole;
  write(whole);
  const std::string_view text = whole.view();
  if (text.size() <= kLongestComment) {
    out << text;
  } else {
    out << text.substr(0, text.rfind('\n', kLongestComment) + 1)
        << "\n(The rest is cut; see --all.)\n";
  }
}

}  // namespace

int diff(const DiffOptions& options) {
  const views::Layout layout = choose(kDiffFormats, "--format", options.format).layout;
  views::Options shown = view_options(options.text, options.filters);
  shown.by_function = choose(kDiffViews, "--view", options.view).by_function;
  // A side that has no option of its own takes the next plain argument.
  Words plain;
  for (const std::string& one : {options.new_directory, options.old_directory}) {
    if (!one.empty()) plain.push_back(one);
  }
  const auto runs_of = [&](Words given) {
    if (given.empty() && !plain.empty()) {
      given = {plain.back()};
      plain.pop_back();
    }
    return given;
  };
  const Words old_runs = runs_of(options.old_runs);
  const Words new_runs = runs_of(options.new_runs);
  if (old_runs.empty() || new_runs.empty() || !plain.empty())
    throw Failure("diff needs an old and a new side; write OLD NEW, or --old A B C --new D E F");
  std::vector<compare::Rule> rules;
  std::ranges::transform(options.rules, std::back_inserter(rules), compare::Rule::parse);

  Patterns named;
  for (const compare::Rule& rule : rules) named.push_back(rule.scope);
  auto [old_query, new_query] =
      load_pair(old_runs, new_runs, options.filters, options.literal, named);
  describe_pruning(options.filters.pruning, new_query);
  compare::Comparison comparison(old_query, new_query);
  // Whoever gates on work has chosen to ignore the clock.
  comparison.shows_times = options.text.table || !options.filters.pruning.sort.empty() ||
                           !new_query.has(Metric::kWork) || !old_query.has(Metric::kWork) ||
                           (rules.empty() ? layout == views::Layout::kText
                                          : std::ranges::any_of(rules, [](const auto& rule) {
                                              return lowercase(rule.metric) != "work";
                                            }));
  std::optional<std::pair<Query, Query>> finer_queries;
  std::optional<compare::Comparison> finer;
  const auto comparison_for = [&](const compare::Rule& rule) -> const compare::Comparison& {
    if (!compare::needs_more_rows(rule, comparison)) return comparison;
    if (finer) return *finer;
    Filters filters = options.filters;
    filters.library_rows = true;
    filters.frames.inlined |=
        comparison.before.query.has(Metric::kWork) && comparison.after.query.has(Metric::kWork);
    finer_queries = load_pair(old_runs, new_runs, filters, options.literal, named);
    return finer.emplace(finer_queries->first, finer_queries->second);
  };
  std::vector<Verdict> verdicts;
  int status = 0;
  for (const compare::Rule& rule : rules) {
    const Verdict& verdict = verdicts.emplace_back(judge(rule, comparison_for(rule)));
    if (!verdict.violations.empty()) status = std::max(status, kExitRuleFired);
    if (!verdict.obstacle.empty()) status = kExitBadInput;
  }
  const auto write = [&](std::ostream& out) {
    views::Page page(out, options.text.table ? views::Layout::kTabSeparated : layout,
                     options.text.width);
    const auto print_verdicts = [&] {
      for (const Verdict& verdict : verdicts) print(verdict, page);
    };
    // A comment is read from the top, and a terminal from the bottom.
    if (page.layout() == views::Layout::kMarkdown) print_verdicts();
    views::print_diff(comparison, title_of(old_runs) + " -> " + title_of(new_runs), shown, page);
    if (page.layout() != views::Layout::kMarkdown) print_verdicts();
  };
  const bool is_comment =
      layout == views::Layout::kMarkdown && !options.text.table && !options.filters.pruning.all;
  write_output(
      "", [&](std::ostream& out) { is_comment ? write_comment(write, out) : write(out); }, status);
  for (const Verdict& verdict : verdicts) {
    if (!verdict.obstacle.empty())
      tell_user(fmt::format("cannot judge '{}': {}", verdict.rule, verdict.obstacle));
  }
  return status;
}

}  // namespace callcap::commands
