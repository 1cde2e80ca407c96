#include <algorithm>

#include "common/support/strings.h"
#include "tools/exports/exports.h"

namespace callcap::exports {

void write_folded(const Query& query, const Metric& metric, std::ostream& out) {
  std::vector<bool> used(query.names.size());
  for (const FunctionTotal& total : query.tree().functions()) used[total.function] = true;
  std::vector<std::string> frames = distinct_qualified_names(query.functions, query.names, used);
  for (std::string& frame : frames) std::ranges::replace(frame = printable(frame), ';', ',');
  // Numbering frames by name orders the lines.
  std::vector<std::string> sorted = frames;
  std::ranges::sort(sorted);
  std::vector<FunctionIndex> numbers;
  numbers.reserve(frames.size());
  for (const std::string& frame : frames) {
    numbers.push_back(std::ranges::lower_bound(sorted, frame) - sorted.begin());
  }
  CallTree tree;
  tree.add(query.tree().paths(), numbers);

  Children children(tree);
  for (PathIndex path = 0; path < tree.size(); ++path) {
    std::ranges::sort(children.of(path), {}, [&](PathIndex child) { return tree[child].function; });
  }
  std::string line;
  children.walk(
      [&](PathIndex path) {
        (line += ';') += sorted[tree[path].function];
        if (const int64_t value = metric.of(tree[path].values); value != 0) {
          out << std::string_view(line).substr(1) << ' ' << value << '\n';
        }
      },
      [&](PathIndex path) { line.resize(line.size() - sorted[tree[path].function].size() - 1); });
}

}  // namespace callcap::exports
