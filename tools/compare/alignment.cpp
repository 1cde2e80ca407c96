#include "tools/compare/alignment.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/symbols/demangle.h"
#include "tools/compare/lambdas.h"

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
  const auto renumbered = [&](const CallTree& tree) {
    Rewritten result(tree);
    result.places = result.tree.add(tree, numbers);
    return result;
  };
  for (Profile::Group& group : profile.groups) group.tree = renumbered(group.tree).tree;
  for (HeapDump& dump : profile.collected.heap_dumps) dump.tree = renumbered(dump.tree).tree;
  profile.move_events(renumbered(profile.event_paths));
  LineTimes lines = std::exchange(profile.line_times, {});
  for (auto& [function, times] : lines.functions) {
    for (auto& [key, time] : times) {
      time.call = time.call != 0 ? numbers[time.call] : 0;
      profile.line_times.add(numbers[function], time);
    }
  }
  for (Thread& thread : profile.threads) {
    if (thread.first_function) thread.first_function = numbers[*thread.first_function];
  }
}

// A counter's id depends on which others were registered before it.
void give_counters_ids_of(Vocabulary other, Profile& profile) {
  std::map<size_t, size_t> moved;
  for (Metric& metric : profile.optional_metrics) {
    if (const Metric::Id id = other.add(metric); id != metric.id)
      moved[std::exchange(metric.id, id)] = id;
  }
  for (Profile::Group& group : profile.groups) {
    for (PathIndex path = 1; !moved.empty() && path < group.tree.size(); ++path) {
      Extras& extras = group.tree.values(path).extras;
      const Extras before = std::exchange(extras, {});
      for (size_t id = 0; id < before.size(); ++id)
        extras.add(moved.contains(id) ? moved[id] : id, before[id]);
    }
  }
}

// Adds the paths of `tree` to `shape` with no values, and says which of that's paths they are.
void add_shape(const Tree& tree, CallTree& shape, std::vector<bool>& has_path) {
  std::vector<PathIndex> places(tree.size());
  for (const PathIndex path : tree.indexes())
    places[path] = shape.child(places[tree[path].parent], tree[path].function);
  has_path.resize(shape.size());
  for (const PathIndex place : places) has_path[place] = true;
}

void fill(const CallTree& shape, Side& side) {
  side.has_path.resize(shape.size());
  const auto sum_of = [&](std::optional<uint32_t> run) {
    CallTree sum = shape;
    for (const Query::Group& group : side.query.groups) {
      if (!run || group.run == run) sum.add(group.tree->paths());
    }
    return sum;
  };
  for (uint32_t run = 0; run < side.query.runs.size(); ++run) side.runs.emplace_back(sum_of(run));
  CallTree mean = sum_of(std::nullopt);
  for (const PathIndex path : mean.indexes())
    mean.values(path).cost() = mean[path].values.times(1.0 / static_cast<double>(side.run_count()));
  side.tree = Tree(std::move(mean));
}

std::string modes_of(const Execution& execution) {
  std::set<std::string> modes;
  for (const Process& process : execution.processes) modes.insert(mode_name(process.mode));
  return fmt::to_string(fmt::join(modes, ", "));
}

}  // namespace

void share_vocabulary(Profile& old_profile, Profile& new_profile) {
  give_counters_ids_of(new_profile, old_profile);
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

Comparison::Comparison(const Query& old_query, const Query& new_query)
    : before{old_query}, after{new_query} {
  CallTree shape;
  for (Side* side : {&before, &after}) {
    side->has_path = {true};
    for (const Query::Group& group : side->query.groups)
      add_shape(*group.tree, shape, side->has_path);
  }
  fill(shape, before);
  fill(shape, after);
}

std::vector<Metric> Comparison::metrics() const {
  std::vector<Metric> shared = after.query.metrics();
  std::erase_if(shared, [&, olds = before.query.metrics()](const Metric& metric) {
    return std::ranges::count(olds, metric) == 0 || !metric.is_column ||
           (!shows_times && metric.unit == Unit::kTime);
  });
  return shared;
}

std::vector<std::string> Comparison::warnings() const {
  const Query& old_query = before.query;
  const Query& new_query = after.query;
  std::vector<std::string> all;
  if (shows_times && modes_of(old_query) != modes_of(new_query)) {
    all.push_back(fmt::format("the modes differ ({} -> {}), so compare counts, not times",
                              modes_of(old_query), modes_of(new_query)));
  }
  if (old_query.compilers != new_query.compilers && !old_query.compilers.empty() &&
      !new_query.compilers.empty()) {
    all.push_back(fmt::format(
        "the compilers differ ({} -> {}), so other calls may be inlined; build both alike",
        fmt::join(old_query.compilers, ", "), fmt::join(new_query.compilers, ", ")));
  }
  if (old_query.compiler_flags != new_query.compiler_flags && !old_query.compiler_flags.empty() &&
      !new_query.compiler_flags.empty()) {
    all.push_back(fmt::format(
        "the compiler's flags differ ({} -> {}), and so does the work; build both alike",
        fmt::join(old_query.compiler_flags, ", "), fmt::join(new_query.compiler_flags, ", ")));
  }
  const auto has = [](const Remarks& side, const Warning& warning) {
    return std::ranges::count(side.warnings, warning.text, &Warning::text) != 0;
  };
  for (const Warning& warning : old_query.warnings) {
    if (shows_times || !warning.is_about_times)
      all.push_back((has(new_query, warning) ? "" : "old: ") + warning.text);
  }
  for (const Warning& warning : new_query.warnings) {
    if ((shows_times || !warning.is_about_times) && !has(old_query, warning))
      all.push_back("new: " + warning.text);
  }
  return all;
}

std::string Comparison::path_text(PathIndex ancestor, PathIndex path, bool full_names,
                                  const char* separator) const {
  std::vector<std::string_view> frames;
  for (; path != ancestor; path = after.tree[path].parent) {
    const FunctionNames& names = after.query.names[after.tree[path].function];
    frames.push_back(full_names ? names.full : names.brief);
  }
  return fmt::to_string(fmt::join(frames.rbegin(), frames.rend(), separator));
}

}  // namespace callcap::compare
