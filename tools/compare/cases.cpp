#include "tools/compare/cases.h"

#include <cmath>

namespace callcap::compare {
namespace {

using RunsOfCases = std::map<FunctionIndex, uint64_t>;

// A set-up has no runs, and counts only if it has called something.
RunsOfCases cases_in(const Profile& profile, uint32_t run) {
  RunsOfCases cases;
  for (const Profile::Group& group : profile.groups) {
    if (group.run != run) continue;
    for (const PathIndex path : group.tree.indexes()) {
      const auto& [parent, function, values] = group.tree[path];
      if (profile.functions[function].is_case && values.calls != 0) cases[function] += values.calls;
      const FunctionIndex caller = group.tree[parent].function;
      if (profile.functions[caller].is_case && values.calls != 0) cases.try_emplace(caller);
    }
  }
  return cases;
}

bool has_program_without_cases(const Profile& profile) {
  std::map<std::string, bool> programs;
  for (const Process& process : profile.processes) programs[process.program] |= process.has_cases;
  return std::ranges::any_of(programs, [](const auto& one) { return !one.second; });
}

void scale(Values& values, double factor) {
  if (factor == 1) return;
  values.cost() = values.times(factor);
  if (values.lines->all.empty()) return;
  for (CodeCounts& counts : values.lines.edit().all) {
    for (CodeCounts::Item& item : counts.items) {
      for (int64_t* number : {&item.count, &item.work, &item.library_work})
        *number = std::llround(static_cast<double>(*number) * factor);
    }
  }
}

CallTree keep_cases(const CallTree& tree, const RunsOfCases& own, const RunsOfCases& wanted,
                    const FunctionTable& functions, bool keeps_rest) {
  Rewritten result(tree);
  std::vector<double> factors(tree.size());
  for (const PathIndex path : tree.indexes()) {
    const auto& [parent, function, values] = tree[path];
    factors[path] = factors[parent];
    if (parent == CallTree::kRoot && keeps_rest && !functions[function].is_case) factors[path] = 1;
    if (parent == CallTree::kRoot && wanted.contains(function) && own.contains(function)) {
      factors[path] = static_cast<double>(std::max<uint64_t>(wanted.at(function), 1)) /
                      static_cast<double>(std::max<uint64_t>(own.at(function), 1));
    }
    if (factors[path] != 0) scale(result.keep(path, function), factors[path]);
  }
  return std::move(result.tree);
}

}  // namespace

void align_cases(Profile& old_profile, Profile& new_profile) {
  const RunsOfCases olds = cases_in(old_profile, 0);
  const RunsOfCases news = cases_in(new_profile, 0);
  if (olds.empty() || news.empty()) return;
  RunsOfCases shared;
  std::vector<Refactoring> lists;
  for (const auto& [function, runs] : olds) {
    if (news.contains(function)) {
      shared[function] = runs;
    } else {
      lists.push_back({Refactoring::Kind::kGoneCase, function, function});
    }
  }
  for (const auto& [function, runs] : news) {
    if (!olds.contains(function))
      lists.push_back({Refactoring::Kind::kNewCase, function, function});
  }
  const bool keeps_rest =
      has_program_without_cases(old_profile) || has_program_without_cases(new_profile);
  for (Profile* profile : {&old_profile, &new_profile}) {
    std::vector<RunsOfCases> by_run;
    for (uint32_t run = 0; run < std::max<size_t>(profile->runs.size(), 1); ++run)
      by_run.push_back(cases_in(*profile, run));
    for (Profile::Group& group : profile->groups)
      group.tree =
          keep_cases(group.tree, by_run[group.run], shared, profile->functions, keeps_rest);
    profile->refactorings = lists;
  }
}

}  // namespace callcap::compare
