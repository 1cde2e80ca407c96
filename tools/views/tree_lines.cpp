#include "tools/views/tree_lines.h"

#include <fmt/format.h>

#include <cmath>

#include "common/support/strings.h"
#include "tools/views/columns.h"

namespace callcap::views {

OutlineRules rules_for(const RankedTree& ranked, const Context& context, size_t screen_lines,
                       bool inverted) {
  const PruningOptions& pruning = context.options.pruning;
  const bool fits_screen = context.prunes_by_default() && pruning.min.empty() && pruning.limit == 0;
  return {.limits = limits_for(pruning, ranked),
          .lines = fits_screen ? screen_lines : 0,
          .chains = inverted || (!pruning.all && pruning.depth == 0),
          .inverted = inverted,
          .is_overview = fits_screen && pruning.depth == 0 && !inverted,
          .widest_branch = context.page.width() * 3 / 10};
}

void add_line(Row& row, Row::Column column, const char* mark, const OutlineLine& line,
              const RankedTree& ranked, const OutlineRules& rules, const Context& context) {
  if (line.chain.empty()) {
    const std::string text =
        counted(line.merged_paths, rules.inverted ? "smaller caller" : "smaller callee");
    const std::string_view whole = text;
    row.names(column, {&whole, 1}, mark + line.branch);
    return;
  }
  std::vector<std::string_view> names;
  names.reserve(line.chain.size());
  for (const PathIndex path : line.chain)
    names.push_back(context.name_of(ranked.tree[path].function));
  row.names(column, names, mark + line.branch,
            fmt::format("{}{}", recursion_note(line.values),
                        !line.hides_more ? ""
                        : rules.inverted ? " < ..."
                                         : " > ..."),
            rules.inverted ? " < " : " > ");
}

void for_each_path_line(const RankedTree& ranked, const OutlineRules& rules, const Context& context,
                        const std::function<void(const OutlineLine&, std::string_view)>& visit) {
  std::vector<bool> shown(ranked.tree.size());
  for (const PathIndex path : largest_paths(ranked, rules.limits)) shown[path] = true;
  // Whole paths would make the output quadratic in depth.
  constexpr size_t kDeepestWholePath = 1000;
  constexpr size_t kFramesOfCutPath = 10;
  std::string path;
  std::vector<size_t> starts;
  OutlineLine line;
  ranked.children().walk(
      [&](PathIndex index) {
        starts.push_back(path.size());
        (path += ';') += context.name_of(ranked.tree[index].function);
        if (!shown[index]) return;
        line.values = ranked.tree[index].values;
        line.subtree = ranked.tree.total(index);
        const size_t cut = starts.size() - kFramesOfCutPath;
        starts.size() <= kDeepestWholePath
            ? visit(line, std::string_view(path).substr(1))
            : visit(line,
                    fmt::format("[{} frames]{}", cut, std::string_view(path).substr(starts[cut])));
      },
      [&](PathIndex /*index*/) {
        path.resize(starts.back());
        starts.pop_back();
      });
}

}  // namespace callcap::views
