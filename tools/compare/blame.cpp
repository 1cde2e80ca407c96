#include "tools/compare/blame.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tools/queries/call_sites.h"

namespace callcap::compare {
namespace {

struct LineWork {
  std::string path;
  double count = 0;
  double work = 0;
  std::map<std::string, double> calls{};  // The work of those into code without hooks, by symbol.
};
// By the file's last name, since the builds may be in different directories, and then by number.
using Lines = std::map<std::pair<std::string, uint32_t>, LineWork>;

bool is_system_file(const std::string& path) {
  return (path.starts_with("/usr/") && path.find("/include/") != std::string::npos) ||
         path.find("/include/c++/") != std::string::npos || path.starts_with("/rustc/") ||
         path.find("/rustlib/src/") != std::string::npos;
}

// The innermost line that is the program's own.
LineWork& line_for(const Code& code, uint32_t scope, uint32_t& position, Lines& lines) {
  while (code.positions[position].scope > scope && is_system_file(code.file_of(position).path))
    position = code.scopes[code.positions[position].scope].call;
  const std::string& path = code.file_of(position).path;
  LineWork& line = lines[{path.substr(path.rfind('/') + 1), code.positions[position].line}];
  line.path = path;
  return line;
}

// The one that makes up a good part of the line's change, if any.
std::string call_to_blame(const LineWork& before, const LineWork& after) {
  std::string blamed;
  double largest_share = 0.25;
  for (const auto& [symbol, work] : after.calls) {
    const auto old = before.calls.find(symbol);
    const double share =
        (work - (old != before.calls.end() ? old->second : 0)) / (after.work - before.work);
    if (share <= largest_share) continue;
    largest_share = share;
    blamed = symbol;
  }
  return blamed;
}

// Those in and below a path.
void add_library_calls(const Tree& tree, PathIndex top, double share, LineWork& line) {
  for (std::vector<PathIndex> pending{top}; !pending.empty();) {
    const PathIndex path = pending.back();
    pending.pop_back();
    std::ranges::copy(tree.children().of(path), std::back_inserter(pending));
    for (const CodeCounts& counts : tree[path].values.lines->all) {
      for (const CodeCounts::Item& item : counts.items) {
        if (item.library_work != 0)
          line.calls[counts.code->calls[item.index].symbol] +=
              static_cast<double>(item.library_work) * share;
      }
    }
  }
}

void add_own_lines(const Values& values, Lines& lines) {
  for (const CodeCounts& counts : values.lines->all) {
    for (const CodeCounts::Item& item : counts.items) {
      if (item.library_work != 0) {
        const Code::CallSite& call = counts.code->calls[item.index];
        uint32_t position = call.position;
        line_for(*counts.code, counts.scope, position, lines).calls[call.symbol] +=
            static_cast<double>(item.library_work);
      }
      if (item.kind != CodeCounts::Item::Kind::kPosition) continue;
      uint32_t position = item.index;
      LineWork& line = line_for(*counts.code, counts.scope, position, lines);
      line.work += static_cast<double>(item.work);
      if (position == item.index) line.count += static_cast<double>(item.count);
    }
  }
}

// Lines move when others are added. So those with the same numbers on both sides are taken for the
// same line, and the others are matched by their distance from those.
std::vector<LineChange> match_lines(Lines old_lines, const Lines& new_lines, int64_t first_shift) {
  constexpr int64_t kFarthest = 3;
  std::map<Lines::key_type, int64_t> unmatched;  // With the shift of the last match above it.
  std::multimap<std::tuple<std::string, double, double>, uint32_t> by_numbers;
  for (const auto& [key, line] : old_lines)
    by_numbers.emplace(std::tuple(key.first, line.count, line.work), key.second);
  int64_t shift = first_shift;
  for (const auto& [key, line] : new_lines) {
    const auto [first, last] = by_numbers.equal_range({key.first, line.count, line.work});
    if (first == last) {
      unmatched[key] = shift;
      continue;
    }
    shift = int64_t{key.second} - first->second;
    old_lines.erase({key.first, first->second});
    by_numbers.erase(first);
  }
  std::vector<LineChange> changes;
  const auto add = [&](const Lines::key_type& key, const LineWork& before) {
    const LineWork& after = new_lines.at(key);
    changes.push_back({after.path, key.second, false, before.count, after.count, before.work,
                       after.work, call_to_blame(before, after)});
  };
  for (int64_t step = 0; step <= 2 * kFarthest; ++step) {
    std::erase_if(unmatched, [&](const auto& entry) {
      const auto& [key, own_shift] = entry;
      const int64_t distance = step % 2 == 0 ? step / 2 : -(step + 1) / 2;
      const auto before =
          old_lines.extract({key.first, static_cast<uint32_t>(key.second - own_shift + distance)});
      if (before) add(key, before.mapped());
      return !before.empty();
    });
  }
  for (const auto& entry : unmatched) add(entry.first, {});
  for (const auto& [key, line] : old_lines)
    changes.push_back({line.path, key.second, true, line.count, 0, line.work, 0});
  return changes;
}

class Blamer {
 public:
  Blamer(const Comparison& comparison, std::optional<FunctionIndex> top)
      : comparison_(comparison),
        tree_(comparison.after.tree),
        counts_(tree_.size(), !top),
        is_system_(find_system_paths(top)),
        old_work_(work_of(comparison.before)),
        new_work_(work_of(comparison.after)) {}

  [[nodiscard]] std::vector<FunctionChange> by_function() const {
    std::map<FunctionIndex, FunctionChange> changes;
    const auto size_at = [&](PathIndex path) {
      return path != CallTree::kRoot ? std::abs(new_work_[path] - old_work_[path]) : -1;
    };
    for (PathIndex path = 1; path < tree_.size(); ++path) {
      if (!counts_[path] || is_system_[path]) continue;
      FunctionChange& change = changes[tree_[path].function];
      change.function = tree_[path].function;
      if (size_at(path) > size_at(change.path)) change.path = path;
      change.old_calls += comparison_.before.tree[path].values.calls;
      change.new_calls += tree_[path].values.calls;
      change.old_work += old_work_[path];
      change.new_work += new_work_[path];
    }
    std::vector<FunctionChange> sorted;
    for (const auto& [function, change] : changes) {
      if (change.change() != 0) sorted.push_back(change);
    }
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const FunctionChange& one) { return std::abs(one.change()); });
    return sorted;
  }

  void add_lines(FunctionChange& change) const {
    const auto [old_lines, old_start] = lines_of(change.function, comparison_.before, old_work_);
    const auto [new_lines, new_start] = lines_of(change.function, comparison_.after, new_work_);
    change.lines = match_lines(old_lines, new_lines, new_start - old_start);
    std::erase_if(change.lines, [&](const LineChange& line) {
      // A line that outweighs its function's change by far has only moved.
      constexpr double kMostTimes = 3;
      const double share = line.change() / change.change();
      return line.line == 0 || share <= 0 || share > kMostTimes;
    });
    std::ranges::stable_sort(change.lines, std::greater(),
                             [](const LineChange& one) { return std::abs(one.change()); });
  }

 private:
  std::vector<bool> find_system_paths(std::optional<FunctionIndex> top) {
    const FunctionTable& functions = comparison_.after.query.functions;
    std::vector<bool> is_system(tree_.size());
    for (PathIndex path = 1; path < tree_.size(); ++path) {
      const PathIndex parent = tree_[path].parent;
      counts_[path] = counts_[parent] || tree_[path].function == top;
      is_system[path] = parent != CallTree::kRoot && counts_[parent] &&
                        is_system_file(functions[tree_[path].function].file);
    }
    return is_system;
  }

  // Each path's own, and that of the system's code below it.
  [[nodiscard]] std::vector<double> work_of(const Side& side) const {
    std::vector<double> work(tree_.size());
    for (PathIndex path = tree_.size() - 1; path > 0; --path) {
      work[path] += static_cast<double>(side.tree[path].values.extras[Metric::kWork]);
      if (is_system_[path]) work[tree_[path].parent] += work[path];
    }
    return work;
  }

  // With the function's first line.
  [[nodiscard]] std::pair<Lines, int64_t> lines_of(FunctionIndex function, const Side& side,
                                                   const std::vector<double>& work) const {
    Lines lines;
    int64_t start = 0;
    const auto is_own = [&](PathIndex path) {
      return path != CallTree::kRoot && counts_[path] && !is_system_[path] &&
             tree_[path].function == function;
    };
    for (PathIndex path = 1; path < tree_.size(); ++path) {
      if (is_own(path)) {
        add_own_lines(side.tree[path].values, lines);
        const std::span<const CodeCounts> all = side.tree[path].values.lines->all;
        if (!all.empty()) start = all.front().code->scopes[all.front().scope].line;
      } else if (is_system_[path] && is_own(tree_[path].parent)) {
        for (SiteShare& site : sites_of(side.tree.paths(), path, side.query.functions)) {
          LineWork& line = line_for(*site.code, site.scope, site.position, lines);
          line.work += work[path] * site.share;
          add_library_calls(side.tree, path, site.share, line);
        }
      }
    }
    return {lines, start};
  }

  const Comparison& comparison_;
  const Tree& tree_;
  std::vector<bool> counts_;  // These four are by path.
  std::vector<bool> is_system_;
  std::vector<double> old_work_;
  std::vector<double> new_work_;
};

}  // namespace

std::vector<FunctionChange> blame(const Comparison& comparison, size_t most_functions,
                                  std::optional<FunctionIndex> top) {
  if (!comparison.before.query.has(Metric::kWork) || !comparison.after.query.has(Metric::kWork))
    return {};
  const Blamer blamer(comparison, top);
  std::vector<FunctionChange> changes = blamer.by_function();
  changes.resize(std::min(changes.size(), most_functions));
  for (FunctionChange& change : changes) blamer.add_lines(change);
  return changes;
}

std::vector<LibraryChange> more_library_calls(const Comparison& comparison) {
  constexpr int64_t kFewestMoreCalls = 100;
  std::set<size_t> hooked;
  const FunctionTable& functions = comparison.after.query.functions;
  for (FunctionIndex function = 0; function < functions.size(); ++function) {
    if (functions[function].library.empty())
      hooked.insert(key_of_symbol(functions[function].symbol));
  }
  std::map<std::string, LibraryChange> by_symbol;
  const auto add = [&](const Side& side, int64_t LibraryChange::* calls) {
    for (PathIndex path = 1; path < side.tree.size(); ++path) {
      for (const CodeCounts& counts : side.tree[path].values.lines->all) {
        for (const CodeCounts::Item& item : counts.items) {
          if (item.kind != CodeCounts::Item::Kind::kCall) continue;
          const Code::CallSite& call = counts.code->calls[item.index];
          if (!call.symbol.empty() && !hooked.contains(call.key) &&
              !counts.code->knows_work_of(call))
            by_symbol.try_emplace(call.symbol, LibraryChange{call.symbol}).first->second.*calls +=
                item.count;
        }
      }
    }
  };
  add(comparison.before, &LibraryChange::old_calls);
  add(comparison.after, &LibraryChange::new_calls);
  std::vector<LibraryChange> changes;
  for (const auto& [symbol, one] : by_symbol) {
    if (one.new_calls - one.old_calls >= std::max(kFewestMoreCalls, one.old_calls / 10))
      changes.push_back(one);
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const LibraryChange& one) { return one.new_calls - one.old_calls; });
  return changes;
}

}  // namespace callcap::compare
