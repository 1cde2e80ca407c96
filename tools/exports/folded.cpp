#include <algorithm>

#include "tools/exports/exports.h"

namespace callcap::exports {

void write_folded(const Profile& profile, const Metric& metric, std::ostream& out) {
  // Overloads share a frame's name, and so a line. Numbering frames by name also orders the lines.
  std::vector<std::string> frames;
  frames.reserve(profile.names.size());
  for (const FunctionNames& names : profile.names) {
    std::ranges::replace(frames.emplace_back(names.qualified), ';', ',');
  }
  std::vector<std::string> sorted = frames;
  std::ranges::sort(sorted);
  std::vector<FunctionIndex> numbers;
  numbers.reserve(frames.size());
  for (const std::string& frame : frames) {
    numbers.push_back(std::ranges::lower_bound(sorted, frame) - sorted.begin());
  }
  CallTree tree;
  for (const ThreadGroup& group : profile.groups) tree.add(group.tree, numbers);

  Children children(tree);
  for (PathIndex path = 0; path < tree.size(); ++path) {
    std::ranges::sort(children.of(path), {}, [&](PathIndex child) { return tree[child].function; });
  }
  std::string line;
  children.walk(
      [&](PathIndex path) {
        (line += ';') += sorted[tree[path].function];
        if (const int64_t value = metric.self(tree[path].values); value != 0) {
          out << std::string_view(line).substr(1) << ' ' << value << '\n';
        }
      },
      [&](PathIndex path) { line.resize(line.size() - sorted[tree[path].function].size() - 1); });
}

}  // namespace callcap::exports
