// A profile with the sums that the browser asks for, made once so that each key is answered at
// once.
#pragma once

#include <memory>
#include <vector>

#include "tools/model/function_totals.h"

namespace callcap::browse {

class Explorer {
 public:
  // `profile` must outlive it. `group` 0 stands for all threads, and the others count from 1.
  Explorer(const Profile& profile, size_t group);

  [[nodiscard]] const CallTree& tree() const { return tree_; }
  [[nodiscard]] const Subtree& subtree(PathIndex path) const { return subtrees_[path]; }
  [[nodiscard]] bool has_callees(PathIndex path) const { return !children_.of(path).empty(); }
  [[nodiscard]] const std::vector<FunctionTotal>& totals() const { return totals_; }

  // Largest first.
  [[nodiscard]] std::vector<PathIndex> callees(PathIndex path, const Metric& metric) const;
  // The root if it has none.
  [[nodiscard]] PathIndex heaviest_path(FunctionIndex function, const Metric& metric) const;
  // As far as these functions lead.
  [[nodiscard]] PathIndex find(const std::vector<FunctionIndex>& functions) const;

  // What the calls between this function and each other one cost. Largest first.
  [[nodiscard]] std::vector<FunctionTotal> neighbours(FunctionIndex function, bool callers,
                                                      const Metric& metric) const;

 private:
  std::unique_ptr<const CallTree> sum_;  // Null if one group's tree will do.
  const CallTree& tree_;
  std::vector<Subtree> subtrees_;
  Children children_;
  std::vector<FunctionTotal> totals_;
  std::vector<bool> is_outermost_;  // By path: its function is not among its callers.
};

}  // namespace callcap::browse
