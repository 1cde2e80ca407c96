#include "tools/views/digest.h"

#include <algorithm>
#include <cmath>

namespace callcap::views {
namespace {

constexpr double kFirstThreshold = 0.01;
constexpr double kThresholdStep = 1.1;

class Digester {
 public:
  Digester(const Tree& tree, const Metric& metric) : tree_(tree), metric_(metric) {}

  [[nodiscard]] double size_of(PathIndex path) const { return metric_.size_of(tree_.total(path)); }

  // Of the paths of at least this size. False as soon as there are too many rows.
  bool digest(double threshold, size_t most_rows) {
    threshold_ = threshold;
    most_rows_ = most_rows;
    rows.clear();
    return add_rows_below(CallTree::kRoot, 0);
  }

  std::vector<DigestRow> rows;

 private:
  [[nodiscard]] std::vector<PathIndex> large_callees(PathIndex path) const {
    std::vector<PathIndex> large;
    std::ranges::copy_if(tree_.children().of(path), std::back_inserter(large), [&](PathIndex one) {
      return size_of(one) >= threshold_ && size_of(one) > 0;
    });
    std::ranges::stable_sort(large, std::greater(), [&](PathIndex one) { return size_of(one); });
    return large;
  }

  [[nodiscard]] std::vector<PathIndex> chain_from(PathIndex first) const {
    std::vector<PathIndex> chain{first};
    for (std::vector<PathIndex> next; (next = large_callees(chain.back())).size() == 1;) {
      if (size_of(first) - size_of(next.front()) >= std::max(threshold_, size_of(first) / 10))
        break;
      chain.push_back(next.front());
    }
    return chain;
  }

  // It recurses once for each row.
  bool add_rows_below(PathIndex parent, size_t depth) {
    const std::vector<PathIndex> large = large_callees(parent);
    for (const PathIndex path : large) {
      if (rows.size() == most_rows_) return false;
      rows.push_back({.chain = chain_from(path), .depth = depth, .smaller = {}});
      if (!add_rows_below(rows.back().chain.back(), depth + 1)) return false;
    }
    DigestRow rest{.chain = {}, .depth = depth, .smaller = {}};
    for (const PathIndex path : tree_.children().of(parent)) {
      if (std::ranges::count(large, path) != 0) continue;
      ++rest.smaller_callees;
      rest.smaller += tree_.total(path);
    }
    const bool is_worth_a_row = rest.smaller_callees > 1 && (!large.empty() || depth <= 1) &&
                                metric_.size_of(rest.smaller) >= threshold_;
    if (is_worth_a_row && rows.size() == most_rows_) return false;
    if (is_worth_a_row) rows.push_back(std::move(rest));
    return true;
  }

  const Tree& tree_;
  const Metric& metric_;
  double threshold_ = 0;
  size_t most_rows_ = 0;
};

}  // namespace

std::vector<DigestRow> digest_tree(const Tree& tree, const Metric& metric, size_t most_rows) {
  Digester digester(tree, metric);
  const double whole = digester.size_of(CallTree::kRoot);
  // A tree that fits is shown whole.
  if (tree.size() <= most_rows + 1 && digester.digest(0, most_rows))
    return std::move(digester.rows);
  for (double share = kFirstThreshold; share < 1 && !digester.digest(whole * share, most_rows);)
    share *= kThresholdStep;
  return std::move(digester.rows);
}

}  // namespace callcap::views
