#include "tools/views/tree_outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace callcap::views {
namespace {

constexpr size_t kMostLongCalls = 5;
constexpr size_t kLongestChain = 8;
constexpr size_t kLevelWidth = 3;

class Outliner {
 public:
  Outliner(const RankedTree& ranked, const OutlineRules& rules, const LineVisitor& visit)
      : ranked_(ranked), tree_(ranked.tree), rules_(rules), visit_(visit), flags_(tree_.size()) {
    mark_hot_path();
    if (rules.is_overview) mark_long_calls();
  }

  void outline() && {
    if (!choose_paths()) {
      tight_ = true;
      choose_paths();
    }
    // Without recursion, since a tree may be deep.
    std::vector<Level> levels{level_below(CallTree::kRoot)};
    while (!levels.empty()) {
      Level& level = levels.back();
      if (level.next < level.shown.size()) {
        OutlineLine line = chain_from(level.shown[level.next++]);
        const PathIndex end = line.chain.back();
        add(std::move(line), levels);
        levels.push_back(level_below(end));
        continue;
      }
      if (level.merged.merged_paths == 1) {
        // Naming one path takes no more room than saying that it was left out.
        level.merged.merged_paths = 0;
        level.merged.chain = {level.last_merged};
        level.merged.hides_more = has_callees(level.last_merged);
        add(std::exchange(level.merged, {}), levels);
      }
      if (level.merged.merged_paths != 0) add(std::exchange(level.merged, {}), levels);
      levels.pop_back();
    }
  }

 private:
  enum Flag : uint8_t { kShown = 1, kHot = 2, kLong = 4 };

  struct Level {
    std::vector<PathIndex> shown;
    size_t next = 0;
    OutlineLine merged;
    PathIndex last_merged = CallTree::kRoot;

    [[nodiscard]] bool continues() const { return next < shown.size() || merged.merged_paths != 0; }
  };

  [[nodiscard]] bool is(PathIndex path, Flag flag) const { return (flags_[path] & flag) != 0; }
  [[nodiscard]] int64_t total(PathIndex path) const {
    return ranked_.key.metric.of(ranked_.tree.total(path));
  }
  [[nodiscard]] int64_t self(PathIndex path) const {
    return ranked_.key.metric.of(tree_[path].values);
  }

  // Where lines are short, callees that together round to 0.0% are not worth one.
  [[nodiscard]] std::span<const PathIndex> children(PathIndex path) const {
    std::span<const PathIndex> all = ranked_.children().of(path);
    for (double left_out = 0; tight_ && !all.empty() && !is(all.back(), kLong);) {
      left_out += ranked_.reach(all.back());
      if (left_out >= ranked_.whole() / 2000) break;
      all = all.first(all.size() - 1);
    }
    return all;
  }

  [[nodiscard]] bool has_callees(PathIndex path) const {
    return !children(path).empty() || (tree_.is_cut(path) && !tight_);
  }

  void mark_hot_path() {
    // It follows the time that is left without waiting.
    const auto running = [&](const Cost& cost) {
      const Metric& metric = ranked_.key.metric;
      return metric.of(cost) - static_cast<int64_t>(metric.id == Metric::kTime ? cost.wait_ns : 0);
    };
    for (PathIndex path = CallTree::kRoot; !children(path).empty();) {
      const PathIndex next = std::ranges::max(
          children(path), {}, [&](PathIndex one) { return running(tree_.total(one)); });
      if (running(tree_.total(next)) <= running(tree_[path].values)) return;
      flags_[path = next] |= kHot;
    }
  }

  [[nodiscard]] bool only_passes_on(PathIndex path) const {
    if (!rules_.chains || path == CallTree::kRoot || children(path).size() != 1) return false;
    const Values& own = tree_[path].values;
    if (rules_.inverted) return own.is_zero() && tree_[path].parent != CallTree::kRoot;
    const Values& next = tree_[children(path).front()].values;
    return own.calls == next.calls && !own.recursive && !next.recursive &&
           self(path) <= total(path) / 100;
  }

  // False if the lines ran out.
  bool choose_paths() {
    for (uint8_t& flags : flags_) flags = (flags & kLong) != 0 ? flags | kShown : flags & ~kShown;
    PathLimits limits = rules_.limits;
    if (rules_.lines != 0) limits.paths = rules_.lines * kLongestChain;
    std::unordered_map<PathIndex, size_t> shown_children;
    size_t lines = 1;
    for (const PathIndex path : largest_paths(ranked_, limits)) {
      // Each path with hidden callees costs a line of merged paths as well.
      const PathIndex parent = tree_[path].parent;
      lines += (only_passes_on(parent) ? 0 : 1) + (has_callees(path) ? 1 : 0);
      lines -= rules_.lines != 0 && ++shown_children[parent] == children(parent).size() ? 1 : 0;
      if (rules_.lines != 0 && lines > rules_.lines) return false;
      flags_[path] |= kShown;
    }
    return true;
  }

  // A rare long call may be small beside the whole, and still be what the reader is after.
  void mark_long_calls() {
    const auto longest = [&](PathIndex path) { return tree_[path].values.longest_ns; };
    std::vector<PathIndex> hidden;
    for (PathIndex path = 1; path < tree_.size(); ++path) {
      if (longest(path) <= Tree::kLongCallNs) continue;
      const bool explained_below = std::ranges::any_of(
          children(path), [&](PathIndex child) { return longest(child) > Tree::kLongCallNs; });
      if (!explained_below && ranked_.reach(path) < rules_.limits.minimum) hidden.push_back(path);
    }
    std::ranges::stable_sort(hidden, std::greater(), longest);
    hidden.resize(std::min(hidden.size(), kMostLongCalls));
    for (PathIndex path : hidden) {
      for (; path != CallTree::kRoot; path = tree_[path].parent) flags_[path] |= kLong;
    }
  }

  Level level_below(PathIndex parent) {
    Level level;

    for (const PathIndex child : children(parent)) {
      if (is(child, kShown)) {
        level.shown.push_back(child);
        continue;
      }
      level.last_merged = child;
      ++level.merged.merged_paths;
      level.merged.values += tree_[child].values;
      level.merged.subtree += ranked_.tree.total(child);
    }
    return level;
  }

  [[nodiscard]] OutlineLine chain_from(PathIndex path) const {
    OutlineLine line;
    line.chain = {path};
    line.values = tree_[path].values;
    line.subtree = ranked_.tree.total(path);
    line.hot = is(path, kHot);
    while (line.chain.size() < kLongestChain && only_passes_on(path) &&
           is(children(path).front(), kShown)) {
      path = line.chain.emplace_back(children(path).front());
      line.values.ns += tree_[path].values.ns;
      line.values.cpu_ns += tree_[path].values.cpu_ns;
      line.values.doubt += tree_[path].values.doubt;
      line.values.self_sampled |= tree_[path].values.self_sampled;
    }
    line.hides_more = tree_.is_cut(path);
    return line;
  }

  // A line too deep for the page keeps its last levels, after the number of those left out.
  void add(OutlineLine line, const std::vector<Level>& levels) {
    const size_t depth = levels.size() - 1;
    const size_t room = std::max<size_t>(rules_.widest_branch / kLevelWidth, 3);
    const size_t step = room / 2;
    const size_t skipped = depth <= room ? 0 : (depth - room + step + 1) / step * step;
    line.branch = skipped != 0 ? fmt::format("({} levels) ", skipped) : "";
    for (size_t index = skipped + 1; index <= depth; ++index) {
      const char* passing = levels[index].continues() ? "|  " : "   ";
      const char* ending = levels[index].continues() ? "|- " : "`- ";
      line.branch += index < depth ? passing : ending;
    }
    visit_(line);
  }

  const RankedTree& ranked_;
  const Tree& tree_;
  const OutlineRules& rules_;
  const LineVisitor& visit_;
  bool tight_ = false;
  std::vector<uint8_t> flags_;
};

}  // namespace

void outline_tree(const RankedTree& ranked, const OutlineRules& rules, const LineVisitor& visit) {
  Outliner(ranked, rules, visit).outline();
}

}  // namespace callcap::views
