#include "tools/compare/alignment.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/symbols/demangle.h"
#include "tools/compare/lambdas.h"
#include "tools/model/call_sites.h"

namespace callcap::compare {
namespace {

struct Namesake {
  size_t side;
  FunctionIndex index;
  const Function* function;
};

// The last `parts` parts of the function's path. If that is all of it, the symbol helps too.
std::string origin_of(const Function& function, size_t parts) {
  size_t start = function.file.size();
  for (; parts > 0; --parts) {
    if (start == 0 || start == std::string::npos) return function.file + function.symbol;
    start = function.file.rfind('/', start - 1);
  }
  return function.file.substr(start == std::string::npos ? 0 : start);
}

size_t parts_needed(const std::vector<Namesake>& namesakes) {
  for (size_t parts = 0;; ++parts) {
    std::set<std::pair<size_t, std::string>> seen;
    const bool distinct = std::ranges::all_of(namesakes, [&](const Namesake& one) {
      return seen.emplace(one.side, origin_of(*one.function, parts)).second;
    });
    constexpr size_t kDeepestPath = 64;
    if (distinct || parts == kDeepestPath) return parts;
  }
}

void renumber(Profile& profile, const std::vector<FunctionIndex>& numbers) {
  const auto renumber_tree = [&](CallTree& tree) {
    CallTree renumbered;
    renumbered.add(tree, numbers);
    tree = std::move(renumbered);
  };
  for (ThreadGroup& group : profile.groups) renumber_tree(group.tree);
  for (HeapDump& dump : profile.collected.heap_dumps) renumber_tree(dump.tree);
  profile.stalls.clear();
  profile.timeline = {};
  for (Thread& thread : profile.threads) {
    if (thread.first_function) thread.first_function = numbers[*thread.first_function];
  }
}

// Adds the paths of `tree` to `target` with no values, and returns their indexes there.
std::vector<PathIndex> add_shape(const CallTree& tree, CallTree& target) {
  std::vector<PathIndex> indexes(tree.size(), CallTree::kRoot);
  for (PathIndex index = 1; index < tree.size(); ++index) {
    indexes[index] = target.child(indexes[tree[index].parent], tree[index].function);
  }
  return indexes;
}

void split_into_runs(Side& side) {
  side.runs.resize(side.profile.runs.size());
  if (side.runs.empty()) return;
  for (Run& run : side.runs) add_shape(side.tree, run.tree);
  for (const ThreadGroup& group : side.profile.groups) side.runs[group.run].tree.add(group.tree);
  for (Run& run : side.runs) run.subtrees = sum_subtrees(run.tree);
  for (PathIndex path = 1; path < side.tree.size(); ++path)
    side.tree.values(path) =
        share_of(side.tree[path].values, 1.0 / static_cast<double>(side.runs.size()));
}

std::string modes_of(const Profile& profile) {
  std::set<std::string> modes;
  for (const Process& process : profile.processes) modes.insert(mode_name(process.mode));
  return fmt::to_string(fmt::join(modes, ", "));
}

}  // namespace

void share_functions(Profile& old_profile, Profile& new_profile) {
  const std::array<Profile*, 2> profiles{&new_profile, &old_profile};
  std::array<std::vector<FunctionIndex>, 2> numbers;
  std::map<std::string, std::vector<Namesake>> by_name;
  std::array<std::vector<std::string>, 2> texts;
  for (size_t side = 0; side < 2; ++side) {
    const FunctionTable& functions = profiles[side]->functions;
    numbers[side].resize(functions.size());
    for (FunctionIndex index = 0; index < functions.size(); ++index) {
      const Demangled name = demangle(functions[index].symbol);
      texts[side].push_back(name.name + name.suffix + name.parameters + name.qualifiers +
                            name.variant);
    }
  }
  const std::vector<bool> is_gone =
      renumber_old_lambdas(old_profile, new_profile, texts[1], texts[0]);
  for (size_t side = 0; side < 2; ++side) {
    for (FunctionIndex index = 0; index < texts[side].size(); ++index)
      by_name[texts[side][index]].push_back({side, index, &profiles[side]->functions[index]});
  }
  FunctionTable shared;
  for (const auto& [name, namesakes] : by_name) {
    const size_t parts = parts_needed(namesakes);
    std::map<std::string, FunctionIndex> by_origin;
    for (const Namesake& one : namesakes) {
      const auto [entry, is_new] = by_origin.try_emplace(origin_of(*one.function, parts));
      Function function = *one.function;
      // Another lambda may have its symbol now.
      if (one.side == 1 && is_gone[one.index]) function.symbol += ".old";
      if (is_new) entry->second = shared.intern(std::move(function));
      numbers[one.side][one.index] = entry->second;
    }
  }
  const std::vector<FunctionNames> names = name_functions(shared);
  for (size_t side = 0; side < 2; ++side) {
    renumber(*profiles[side], numbers[side]);
    profiles[side]->functions = shared;
    profiles[side]->names = names;
  }
}

Comparison::Comparison(const Profile& old_profile, const Profile& new_profile)
    : before{{old_profile.summed_tree(), {}}, old_profile, {}, {}}, after{{}, new_profile, {}, {}} {
  const CallTree new_tree = new_profile.summed_tree();
  before.has_path.resize(before.tree.size(), true);
  const std::vector<PathIndex> new_indexes = add_shape(new_tree, before.tree);
  add_shape(before.tree, after.tree);
  after.tree.add(new_tree);
  for (Side* side : {&before, &after}) {
    side->has_path.resize(side->tree.size());
    split_into_runs(*side);
    side->subtrees = sum_subtrees(side->tree);
  }
  for (const PathIndex index : new_indexes) after.has_path[index] = true;
}

std::vector<Comparison::SharedMetric> Comparison::metrics() const {
  std::vector<SharedMetric> shared;
  const std::vector<Metric> old_metrics = before.profile.metrics();
  for (const Metric& metric : after.profile.metrics()) {
    const auto old_metric = std::ranges::find(old_metrics, metric.name, &Metric::name);
    if (old_metric != old_metrics.end() && metric.is_column &&
        (shows_times || metric.unit != Unit::kTime))
      shared.push_back({*old_metric, metric});
  }
  return shared;
}

std::vector<std::string> Comparison::warnings() const {
  const Profile& old_profile = before.profile;
  const Profile& new_profile = after.profile;
  std::vector<std::string> all;
  if (shows_times && modes_of(old_profile) != modes_of(new_profile)) {
    all.push_back(fmt::format("the modes differ ({} -> {}), so compare counts, not times",
                              modes_of(old_profile), modes_of(new_profile)));
  }
  if (old_profile.compilers != new_profile.compilers && !old_profile.compilers.empty() &&
      !new_profile.compilers.empty()) {
    all.push_back(fmt::format(
        "the compilers differ ({} -> {}), so other calls may be inlined; build both alike",
        fmt::join(old_profile.compilers, ", "), fmt::join(new_profile.compilers, ", ")));
  }
  if (old_profile.compiler_flags != new_profile.compiler_flags &&
      !old_profile.compiler_flags.empty() && !new_profile.compiler_flags.empty()) {
    all.push_back(fmt::format(
        "the compiler's flags differ ({} -> {}), and so does the work; build both alike",
        fmt::join(old_profile.compiler_flags, ", "), fmt::join(new_profile.compiler_flags, ", ")));
  }
  const auto matters = [&](const Profile& profile, const std::string& warning) {
    return shows_times || !profile.warnings_about_times.contains(warning);
  };
  for (const std::string& warning : old_profile.warnings) {
    if (!matters(old_profile, warning)) continue;
    all.push_back(std::ranges::count(new_profile.warnings, warning) != 0 ? warning
                                                                         : "old: " + warning);
  }
  for (const std::string& warning : new_profile.warnings) {
    if (matters(new_profile, warning) && std::ranges::count(old_profile.warnings, warning) == 0)
      all.push_back("new: " + warning);
  }
  return all;
}

std::string Comparison::path_text(PathIndex ancestor, PathIndex path, bool full_names,
                                  const char* separator) const {
  std::vector<std::string_view> frames;
  for (; path != ancestor; path = after.tree[path].parent) {
    const FunctionNames& names = after.profile.names[after.tree[path].function];
    frames.push_back(full_names ? names.full : names.brief);
  }
  return fmt::to_string(fmt::join(frames.rbegin(), frames.rend(), separator));
}

}  // namespace callcap::compare
