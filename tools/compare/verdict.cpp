#include "tools/compare/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/compare/blame.h"
#include "tools/compare/measures.h"
#include "tools/compare/unseen_work.h"
#include "tools/compare/whole_runs.h"
#include "tools/model/patterns.h"
#include "tools/queries/call_sites.h"
#include "tools/queries/sort_key.h"

namespace callcap::compare {
namespace {

struct Tally {
  double before = 0;
  double after = 0;
  PathIndex most_changed = CallTree::kRoot;
  double largest_change = -1;
  double own_change = 0;  // Without its callees.
  std::array<bool, 2> is_on_side{};
  double unseen = 0;  // The new value may be this large, for calls that nothing has timed.
  std::array<Values, 2> sums{};  // For percentiles.
  std::array<double, 2> own{};
  bool lacks_folded = false;
  bool is_in_new_run = false;
  bool has_judged_caller = false;      // The rule holds for one of its callers too.
  std::array<Cost, 2> costs{};         // Only for work.
  std::optional<FunctionIndex> row{};  // The function or the case that it is of.
  double runs = 1;                     // Of a case. `before` and `after` are for one.
};

constexpr size_t kMostBlamed = 10;

SortKey key_in(const Rule& rule, const Query& query, const char* which) try {
  const std::string word = lowercase(rule.metric);
  if (word == "total" || word == "self" || word == "time") {
    return {query.require(Metric::kTime),
            word == "self" ? SortKey::Scope::kSelf : SortKey::Scope::kTotal};
  }
  SortKey key = SortKey::named(rule.metric, query, SortKey::Scope::kSelf);
  if (word == "work" || word == "cpu") key.scope = SortKey::Scope::kTotal;
  return key;
} catch (const Failure& failure) {
  throw Failure("{}: {}", which, failure.what());
}

// The paths that end in the scope's last pattern, below the earlier ones in their order.
std::vector<bool> paths_in_scope(const Rule& rule, const Comparison& comparison,
                                 bool star_includes_caller) {
  const Query& query = comparison.after.query;
  std::vector<FunctionSet> steps;
  const Patterns patterns = steps_of(rule.scope);
  for (const std::string& pattern : patterns) {
    steps.push_back(match_functions(pattern, query));
    if (std::ranges::count(steps.back(), true) == 0)
      throw Failure("'{}' {}", pattern, explain_no_match(pattern, query));
  }
  std::vector<bool> in_scope = match_paths(steps, comparison.after.tree.paths(),
                                           star_includes_caller && patterns.back() == "*");
  if (std::ranges::count(in_scope, true) == 0)
    throw Failure("neither recording has a path that matches '{}'", rule.scope);
  return in_scope;
}

// A pattern that ends in a star also takes their callees, so their own cost will do for it.
void settle_folded_totals(const Rule& rule, const Query& query,
                          std::map<FunctionIndex, Tally>& tallies) {
  for (auto& [function, tally] : tallies) {
    if (!tally.lacks_folded) continue;
    if (!rule.scope.ends_with('*')) {
      throw Failure(
          "{} is part of a folded recursion, so its total is incomplete; judge the function that "
          "begins the recursion, or `in *`",
          query.names[function].brief);
    }
    tally.before = tally.own[0];
    tally.after = tally.own[1];
  }
}

// By path: the case that it is in, or else 0.
std::vector<FunctionIndex> cases_of_paths(const Comparison& comparison) {
  const Tree& tree = comparison.after.tree;
  std::vector<FunctionIndex> cases(tree.size());
  for (const PathIndex path : tree.indexes()) {
    const bool is_case = comparison.after.query.functions[tree[path].function].is_case &&
                         comparison.before.has_path[path] && comparison.after.has_path[path];
    cases[path] = is_case ? tree[path].function : cases[tree[path].parent];
  }
  return cases;
}

// Without a scope there is a tally for each case, or else one under the root's function.
std::map<FunctionIndex, Tally> tally_up(const Rule& rule, const Comparison& comparison,
                                        const Tree& old_run, const Tree& new_run, SortKey key) {
  const Tree& tree = new_run;
  const bool is_whole = rule.scope.empty();
  // What a function allocates or counts itself happens below it too, in code without hooks.
  const std::vector<bool> in_scope =
      is_whole ? std::vector<bool>(tree.size(), true)
               : paths_in_scope(rule, comparison, key.metric.id >= Metric::kWait);
  if (is_whole && key.scope == SortKey::Scope::kTotal) key.scope = SortKey::Scope::kSelf;

  std::map<FunctionIndex, Tally> tallies;
  const std::vector<FunctionIndex> cases = cases_of_paths(comparison);
  const std::vector<bool> is_outermost = tree.outermost(in_scope);
  tree.children().walk(
      [&](PathIndex path) {
        if (!in_scope[path]) return;
        const FunctionIndex row = is_whole ? cases[path] : tree[path].function;
        Tally& tally = tallies[row];
        if (!is_whole || row != 0) tally.row = row;
        tally.is_in_new_run |= comparison.after.has_path[path];
        tally.has_judged_caller |= in_scope[tree[path].parent] && tree.caller_of(path) != row;
        tally.own[0] += static_cast<double>(key.metric.of(old_run[path].values));
        tally.own[1] += static_cast<double>(key.metric.of(tree[path].values));
        if (!is_outermost[path] && key.scope == SortKey::Scope::kTotal) return;
        const auto before = static_cast<double>(key.of(old_run[path].values, old_run.total(path)));
        const auto after = static_cast<double>(key.of(tree[path].values, new_run.total(path)));
        tally.lacks_folded |=
            old_run.total(path).lacks_folded(0.01F) || new_run.total(path).lacks_folded(0.01F);
        if (key.metric.id == Metric::kWork) {
          const bool is_total = key.scope == SortKey::Scope::kTotal;
          tally.costs[0] +=
              is_total ? old_run.total(path) : static_cast<const Cost&>(old_run[path].values);
          tally.costs[1] +=
              is_total ? new_run.total(path) : static_cast<const Cost&>(new_run[path].values);
        }
        const bool adds_up = key.scope != SortKey::Scope::kLongest;
        tally.before = adds_up ? tally.before + before : std::max(tally.before, before);
        tally.after = adds_up ? tally.after + after : std::max(tally.after, after);
        tally.own_change += static_cast<double>(key.metric.of(tree[path].values) -
                                                key.metric.of(old_run[path].values));
        if (!adds_up && tree[path].values.total_sampled) {
          // Its own total is an estimate, which lacks any slow call that no sample has hit.
          PathIndex measured = path;
          while (tree[measured].values.total_sampled && tree[measured].parent != CallTree::kRoot)
            measured = tree[measured].parent;
          tally.unseen = std::max(
              tally.unseen, static_cast<double>(std::min(new_run.total(measured).ns,
                                                         comparison.after.query.shortest_sure_ns)));
        }
        if (key.scope == SortKey::Scope::kPercentile) {
          tally.sums[0] += old_run[path].values;
          tally.sums[1] += tree[path].values;
        }
        const bool starts_thread = tree[path].parent == CallTree::kRoot;
        tally.is_on_side[0] |= comparison.before.has_path[path] || starts_thread;
        tally.is_on_side[1] |= comparison.after.has_path[path] || starts_thread;
        const double change = std::abs(rule.limit.has_sign ? after - before : after);
        if (change <= tally.largest_change) return;
        tally.largest_change = change;
        tally.most_changed = path;
      },
      [](PathIndex /*path*/) {});
  if (key.scope == SortKey::Scope::kTotal)
    settle_folded_totals(rule, comparison.after.query, tallies);
  for (auto& [function, tally] : tallies) {
    if (!comparison.after.query.functions[function].is_case ||
        key.scope == SortKey::Scope::kLongest)
      continue;
    tally.runs =
        static_cast<double>(std::max<uint64_t>(old_run.function(function).values.calls, 1));
    tally.before /= tally.runs;
    tally.after /= tally.runs;
  }
  if (key.scope != SortKey::Scope::kPercentile) return tallies;
  for (auto& [function, tally] : tallies) {
    tally.before = static_cast<double>(key.of(tally.sums[0], {}));
    tally.after = static_cast<double>(key.of(tally.sums[1], {}));
    // The calls that its histogram lacks may have been as slow as the longest.
    if (const Values& sum = tally.sums[1]; sum.calls_without_duration() != 0)
      tally.unseen = static_cast<double>(
          sum.durations->percentile_with(key.percent, sum.calls_without_duration(),
                                         sum.total_sampled ? UINT64_MAX : sum.longest_ns));
  }
  return tallies;
}

// A pattern that ends in a star takes those that have them.
void keep_those_with_percentiles(const Rule& rule, const Query& query,
                                 std::map<FunctionIndex, Tally>& tallies) {
  if (rule.scope.empty()) throw Failure("a percentile belongs to a function; add `in F`");
  const FunctionIndex first = tallies.begin()->first;
  std::optional<FunctionIndex> lacking;
  std::erase_if(tallies, [&](const auto& entry) {
    const auto& [before, after] = entry.second.sums;
    const bool has_them =
        after.has_percentiles() && (before.has_percentiles() || !rule.limit.has_sign);
    if (!has_them && !rule.scope.ends_with('*')) lacking = entry.first;
    return !has_them;
  });
  if (!lacking && !tallies.empty()) return;
  const FunctionIndex function = lacking.value_or(first);
  throw Failure(
      "{} has no percentiles, since too few of its calls were timed; record both sides with --time "
      "{}",
      query.names[function].brief,
      shell_quoted(name_without_template_arguments(query.functions[function])));
}

// Those whose change is no more than the runs of one side differ among themselves.
std::set<FunctionIndex> find_noise(const Rule& rule, const Comparison& comparison,
                                   const SortKey& key) {
  std::set<FunctionIndex> noise;
  if (!comparison.has_several_runs() || !rule.limit.has_sign || key.metric.unit != Unit::kTime)
    return noise;
  const Side& before = comparison.before;
  const Side& after = comparison.after;
  std::map<FunctionIndex, std::array<Series, 2>> series;
  for (size_t run = 0; run < std::max(before.run_count(), after.run_count()); ++run) {
    for (const auto& [function, tally] :
         tally_up(rule, comparison, before.run(run), after.run(run), key)) {
      if (run < before.run_count()) series[function][0].values.push_back(tally.before);
      if (run < after.run_count()) series[function][1].values.push_back(tally.after);
    }
  }
  for (const auto& [function, sides] : series) {
    if (is_noise(sides[0], sides[1], series.size())) noise.insert(function);
  }
  return noise;
}

std::string describe(const Tally& tally, const Rule& rule, const Metric& metric,
                     const Comparison& comparison) {
  std::string numbers = fmt::format("{} -> {} {}", format_amount(tally.before, metric.unit),
                                    format_amount(tally.after, metric.unit), rule.metric);
  const Tree& tree = comparison.after.tree;
  const PathIndex path = tally.most_changed;
  if (path == CallTree::kRoot) return numbers;
  const PathIndex parent = tree[path].parent;
  const std::string name = comparison.path_text(parent, path, false);
  const std::string place =
      parent == CallTree::kRoot
          ? ""
          : ", under " + comparison.path_text(tree[parent].parent, parent, false);
  if (tally.row && rule.scope.empty())
    numbers = comparison.after.query.names[*tally.row].brief + ", " + numbers;
  return rule.scope.empty() ? fmt::format("{}, most in {}{}", numbers, name, place)
                            : fmt::format("{}, {}{}", name, numbers, place);
}

// For a rule on work: the function and the line that have changed most, in the rule's direction.
std::string describe_with_blame(const Tally& tally, const Rule& rule,
                                const Comparison& comparison) {
  const std::vector<FunctionNames>& names = comparison.after.query.names;
  const std::optional<FunctionIndex> top = tally.row;
  std::string text = fmt::format("{}{} -> {} work", top ? names[*top].brief + ", " : "",
                                 format_amount(tally.before, Unit::kCount),
                                 format_amount(tally.after, Unit::kCount));
  if (tally.runs > 1) text += " in each run";
  if (tally.before != 0)
    text += fmt::format(" ({:+.1f}%)", 100 * (tally.after - tally.before) / tally.before);
  for (const FunctionChange& change : blame(comparison, 3, top)) {
    if ((change.change() > 0) != rule.is_ceiling) continue;
    text += ", most in " + names[change.function].brief;
    if (change.lines.empty()) break;
    text += " at " + place_text(change.lines[0].file, change.lines[0].line);
    if (!change.lines[0].call.empty()) text += ", in " + name_of_symbol(change.lines[0].call);
    break;
  }
  return text;
}

// A rule that finds nothing to count would pass for ever.
void require_guarded(const Rule& rule, const Metric& metric, const Query& query,
                     const std::map<FunctionIndex, Tally>& tallies) {
  if (rule.scope.empty() || steps_of(rule.scope).back() == "*") return;
  for (const auto& [function, tally] : tallies) {
    const std::string& name = query.names[function].brief;
    if (query.functions[function].library.empty()) {
      if (!tally.is_in_new_run && !tally.has_judged_caller)
        throw Failure(
            "the new run has no {}, which may have been renamed or inlined; name its successor or "
            "its caller",
            name);
    } else if (metric.id == Metric::kWork) {
      throw Failure(
          "{} has no hooks, so its work counts for its callers; name those, or judge its calls",
          name);
    } else if (metric.id == Metric::kCalls && !query.has(Metric::kWork)) {
      throw Failure("{} has no hooks, so only --callcap-lines counts its calls; build with that",
                    name);
    }
  }
}

std::vector<std::string> judge_measures(const Rule& rule, const Comparison& comparison) {
  if (!rule.scope.empty()) throw Failure("a measure belongs to no function; leave out `in`");
  const std::string pattern(
      trimmed(std::string_view(rule.metric).substr(rule.metric.find(':') + 1)));
  std::vector<std::string> sentences;
  std::vector<std::string> names;
  bool judged = false;
  for (const MeasureChange& change : compare_measures(comparison)) {
    const Measure& measure = *change.measure;
    names.push_back(measure.name);
    if (!matches(pattern, measure.name)) continue;
    if (!change.after || (!change.before && rule.limit.has_sign)) {
      throw Failure("the {} recording has no value of '{}'", change.after ? "old" : "new",
                    measure.name);
    }
    // An amount without a unit is in the measure's own.
    const bool has_unit = rule.limit.unit || (rule.minimum && rule.minimum->unit);
    const auto [unit, factor] = has_unit ? measure.scale() : std::pair(Unit::kCount, 1.0);
    rule.check_units(unit);
    judged = true;
    if (!rule.fires(change.before.value_or(0) * factor, *change.after * factor, unit)) continue;
    sentences.push_back(fmt::format("{}, {} -> {}, {}", measure.name,
                                    change.before ? measure.shown(*change.before) : "-",
                                    measure.shown(*change.after), change.verdict()));
  }
  if (!judged) throw Failure("'{}' {}", pattern, explain_no_match(pattern, names));
  return sentences;
}

}  // namespace

bool needs_more_rows(const Rule& rule, const Comparison& comparison) {
  if (rule.scope.empty()) return false;
  const Query& query = comparison.after.query;
  std::set<size_t> named;
  for (const std::string& step : steps_of(rule.scope)) {
    const FunctionSet found = match_functions(step, query);
    if (std::ranges::count(found, true) == 0) return true;
    for (FunctionIndex function = 0; function < found.size() && step != "*"; ++function) {
      if (found[function]) named.insert(key_of_symbol(query.functions[function].symbol));
    }
  }
  const auto holds_named = [&](const FunctionTotal& total) {
    for (const CodeCounts& counts : total.values.lines->all) {
      for (const CodeCounts::Item& item : counts.items) {
        if (item.kind == CodeCounts::Item::Kind::kScope &&
            named.contains(key_of_symbol(counts.code->scopes[item.index].symbol)))
          return true;
      }
    }
    return false;
  };
  return lowercase(rule.metric) == "work" && !named.empty() &&
         (std::ranges::any_of(comparison.before.tree.functions(), holds_named) ||
          std::ranges::any_of(comparison.after.tree.functions(), holds_named));
}

Findings find_violations(const Rule& rule, const Comparison& comparison) {
  require_whole_runs(comparison.before.query, comparison.after.query);
  if (lowercase(rule.metric).starts_with("measure:")) return {judge_measures(rule, comparison)};
  const SortKey key = key_in(rule, comparison.after.query, "new");
  key_in(rule, comparison.before.query, "old");
  rule.check_units(key.metric.unit);
  if (comparison.after.query.groups.empty()) {
    if (comparison.after.query.has_cases())
      throw Failure("the two runs have no test or benchmark in common; record the same ones");
    throw Failure("the new recording has no calls; check the filters, and that it was started");
  }
  const bool is_work = key.metric.id == Metric::kWork;
  if (is_work) require_comparable_work(comparison.before.query, comparison.after.query);
  std::vector<Tally> broken;
  std::vector<const Tally*> passed;
  std::map<FunctionIndex, Tally> tallies =
      tally_up(rule, comparison, comparison.before.tree, comparison.after.tree, key);
  if (key.scope == SortKey::Scope::kPercentile)
    keep_those_with_percentiles(rule, comparison.after.query, tallies);
  const std::set<FunctionIndex> noise = find_noise(rule, comparison, key);
  std::optional<FunctionIndex> undecided;
  Findings findings;
  const bool allows_refactoring = is_work && rule.limit.has_sign && rule.scope.ends_with('*');
  for (const auto& [function, tally] : tallies) {
    if (noise.contains(function)) {
      findings.has_excused_noise |= rule.fires(tally.before, tally.after, Unit::kTime);
      continue;
    }
    if (tally.unseen > tally.after && rule.fires(tally.before, tally.unseen, Unit::kTime) !=
                                          rule.fires(tally.before, tally.after, Unit::kTime))
      undecided = function;
    // The work of a function that is new or gone is judged as part of its callers'.
    const bool has_no_counterpart =
        allows_refactoring && tally.has_judged_caller && tally.is_on_side[0] != tally.is_on_side[1];
    if (has_no_counterpart) continue;
    if (rule.fires(tally.before, tally.after, key.metric.unit)) {
      broken.push_back(tally);
    } else if (is_work) {
      passed.push_back(&tally);
    }
  }
  if (broken.empty()) {
    require_guarded(rule, key.metric, comparison.after.query, tallies);
    require_started_threads(comparison.after.query);
    const UnseenWork unseen(comparison);
    for (const Tally* tally : passed)
      unseen.check(
          rule, tally->costs, tally->runs,
          tally->row ? "in " + comparison.after.query.names[*tally->row].brief + ", " : "");
  }
  if (undecided && (broken.empty() || !rule.is_ceiling)) {
    const Query& query = comparison.after.query;
    throw Failure(
        "not all calls of {} were timed, and {}; record with --time {}",
        rule.scope.empty() ? "hot functions" : query.names[*undecided].brief,
        key.scope == SortKey::Scope::kLongest && query.shortest_sure_ns != UINT64_MAX
            ? "samples miss those under " + format_time(static_cast<double>(query.shortest_sure_ns))
            : "the others may have been slower",
        rule.scope.empty()
            ? "GLOBS, and name them in the rule"
            : shell_quoted(name_without_template_arguments(query.functions[*undecided])));
  }
  std::ranges::stable_sort(broken, std::greater(), [&](const Tally& one) {
    return std::abs(is_work ? one.own_change : one.after - one.before);
  });
  std::vector<std::string>& sentences = findings.violations;
  for (const Tally& tally : broken) {
    sentences.push_back(is_work && sentences.size() < kMostBlamed
                            ? describe_with_blame(tally, rule, comparison)
                            : describe(tally, rule, key.metric, comparison));
  }
  return findings;
}

}  // namespace callcap::compare
