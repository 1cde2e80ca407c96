#include <fmt/format.h>

#include "tools/model/call_sites.h"
#include "tools/model/function_totals.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/tree_lines.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kFunctionsWithoutFocus = 5;

FunctionSet choose_functions(const Context& context, const SortKey& key) {
  if (!context.options.focus.empty()) return context.options.focus;
  std::vector<FunctionTotal> totals = total_by_function(context.profile);
  std::erase_if(totals, [](const FunctionTotal& total) { return !total.present; });
  std::ranges::stable_sort(totals, std::greater(), [&](const FunctionTotal& total) {
    return key.magnitude(total.values, total.subtree);
  });
  if (context.prunes_by_default()) totals.resize(std::min(totals.size(), kFunctionsWithoutFocus));
  FunctionSet chosen(context.profile.names.size());
  for (const FunctionTotal& total : totals) chosen[total.function] = true;
  return chosen;
}

// A caller's frame in the inverted tree, and its share of the calls.
using Callers = std::vector<std::pair<FunctionIndex, double>>;

// Adds a function for each line from which the path was called.
Callers split_by_site(const CallTree& tree, PathIndex path, Profile& names) {
  const FunctionIndex caller = tree[tree[path].parent].function;
  Callers callers;
  for (const SiteShare& site : sites_of(tree, path, names.functions)) {
    const Code::Position& position = site.in_caller();
    const std::string place =
        " at " + place_text(site.code->files[position.file].path, position.line);
    const FunctionNames plain = names.names[caller];
    callers.emplace_back(names.functions.intern({.symbol = plain.full + place, .file = ""}),
                         site.share);
    if (names.functions.size() > names.names.size())
      names.names.push_back({plain.brief + place, plain.qualified + place, plain.full + place});
  }
  return callers;
}

// What a function's rows in folds have cost. Its folded calls share that by their weights.
struct FoldedCost {
  Subtree cost;
  float weights = 0;
};

std::map<FunctionIndex, FoldedCost> folded_costs(const CallTree& tree, const FunctionSet& chosen,
                                                 const std::vector<Subtree>& subtrees,
                                                 bool self_only) {
  std::map<FunctionIndex, FoldedCost> costs;
  for (PathIndex index = 1; index < tree.size(); ++index) {
    const Values& values = tree[index].values;
    if (!chosen[tree[index].function]) continue;
    if (!values.folded) {
      if (values.doubt.folded > 0) costs[tree[index].function].weights += values.doubt.folded;
    } else if (self_only) {
      costs[tree[index].function].cost +=
          {0, values.self_ns, values.cpu_ns, values.doubt, values.extras};
    } else {
      (costs[tree[index].function].cost += subtrees[index]) += values.folded->elsewhere;
    }
  }
  std::erase_if(costs, [](const auto& one) { return one.second.weights == 0; });
  return costs;
}

// Each path of a chosen function, backwards. Its numbers go to the far end, so that the sum of a
// subtree is what the function cost when it was called that way. `names` is null unless direct
// callers are split by line.
CallTree invert(const CallTree& tree, const FunctionSet& chosen, bool self_only, Profile* names) {
  const std::vector<Subtree> subtrees = sum_subtrees(tree);
  std::vector<uint32_t> times_on_path(chosen.size());
  const auto folded = folded_costs(tree, chosen, subtrees, self_only);
  CallTree inverted;
  const auto add = [&](PathIndex index, FunctionIndex caller, const Values& values) {
    PathIndex end = CallTree::kRoot;
    for (PathIndex frame = index; frame != CallTree::kRoot; frame = tree[frame].parent) {
      end = inverted.child(end, frame == tree[index].parent ? caller : tree[frame].function);
      inverted.values(end).total_sampled |=
          self_only ? tree[index].values.self_sampled : values.total_sampled;
    }
    inverted.values(end) += values;
  };
  Children(tree).walk(
      [&](PathIndex index) {
        const bool is_outermost = times_on_path[tree[index].function]++ == 0;
        if (!chosen[tree[index].function]) return;
        Values values = tree[index].values;
        const auto pool = folded.find(tree[index].function);
        if (values.folded && pool != folded.end()) return;
        values.lines = {};
        values.folded = {};
        values.durations = {};
        values.recursive = values.self_sampled = false;
        if (!self_only) {
          values.self_ns = is_outermost ? subtrees[index].total_ns : 0;
          values.cpu_ns = is_outermost ? subtrees[index].cpu_ns : 0;
          values.doubt = is_outermost ? subtrees[index].doubt : Doubt();
          values.extras = is_outermost ? subtrees[index].extras : Extras();
        }
        if (const float weight = tree[index].values.doubt.folded;
            weight > 0 && pool != folded.end()) {
          const Subtree share = share_of(pool->second.cost, weight / pool->second.weights);
          values.self_ns += share.total_ns;
          values.cpu_ns += share.cpu_ns;
          values.extras += share.extras;
          values.doubt.folded = std::max(weight, static_cast<float>(share.total_ns));
        }
        const Callers callers = names != nullptr ? split_by_site(tree, index, *names) : Callers();
        for (const auto& [caller, share] : callers) add(index, caller, share_of(values, share));
        if (callers.empty()) add(index, tree[tree[index].parent].function, values);
      },
      [&](PathIndex index) { --times_on_path[tree[index].function]; });
  return inverted;
}

void add_numbers(Row& row, const Profile& profile, const OutlineLine& line, const SortKey& key,
                 double whole) {
  const bool self_only =
      key.scope == SortKey::Scope::kSelf && key.metric.source != Metric::Source::kCalls;
  std::vector<Metric> metrics = profile.metrics();
  std::erase_if(metrics, [&](const Metric& metric) {
    return !metric.is_column ||
           ((metric.name == "wait" || metric.name == "cpu") && key.metric.name != metric.name);
  });
  std::ranges::stable_partition(
      metrics, [&](const Metric& metric) { return metric.name == key.metric.name; });
  for (const Metric& metric : metrics) {
    const bool is_time = metric.source == Metric::Source::kTime;
    const std::string title = is_time ? (self_only ? "self" : "total") : metric.name;
    row.amount({title, is_time ? title + "_ns" : title}, metric.total(line.subtree), metric.unit,
               unsure_mark(metric.source != Metric::Source::kCalls &&
                           metric.is_total_unsure(line.values, line.subtree)));
    if (&metric == metrics.data())
      row.percent(static_cast<double>(metric.total(line.subtree)), whole);
  }
}

}  // namespace

void print_callers(const Context& given) {
  const Profile& profile = given.profile;
  std::optional<Profile> with_sites;
  if (given.options.call_sites) with_sites = profile;
  const Context context{with_sites ? *with_sites : profile, given.options, given.page};
  const PruningOptions& pruning = context.options.pruning;
  const bool has_focus = !context.options.focus.empty();
  const SortKey key = SortKey::named(pruning.sort, profile,
                                     has_focus ? SortKey::Scope::kTotal : SortKey::Scope::kSelf);
  const bool self_only =
      key.scope == SortKey::Scope::kSelf && key.metric.source != Metric::Source::kCalls;
  const CallTree inverted = invert(profile.summed_tree(), choose_functions(context, key), self_only,
                                   with_sites ? &*with_sites : nullptr);
  const RankedTree ranked(inverted, {key.metric, SortKey::Scope::kTotal});
  const OutlineRules rules = rules_for(ranked, context, context.options.screen_lines, true);

  Table table(context.page);
  const auto fill = [&](Row& row, const OutlineLine& line, const std::string& text) {
    add_numbers(row, profile, line, key, ranked.whole());
    row.text({"", "function_and_callers"}, text);
    if (!row.is_for_scripts())
      add_line(row, {"function, then its callers", ""}, "", line, ranked, rules, context);
  };
  table.declare([&](Row& row) { fill(row, {}, ""); });
  if (context.page.is_for_scripts()) {
    for_each_path_line(ranked, rules, context, [&](const OutlineLine& line, std::string_view path) {
      table.add([&](Row& row) { fill(row, line, std::string(path)); });
    });
    return;
  }
  outline_tree(ranked, rules,
               [&](const OutlineLine& line) { table.add([&](Row& row) { fill(row, line, ""); }); });
  table.print();
  if (with_sites)
    context.page.say("(a line's calls are exact; its costs are split by them)", Tone::kFaint);
  if (!has_focus && context.prunes_by_default()) {
    context.page.say("(the largest functions; choose others with --focus)", Tone::kFaint);
  }
}

}  // namespace callcap::views
