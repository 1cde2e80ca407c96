// A recording with its filters applied. Views, exports, the browser, the page and comparisons learn
// all that they show from this.
#pragma once

#include "tools/model/profile.h"
#include "tools/queries/spread.h"
#include "tools/queries/tree.h"

namespace callcap {

enum class Grouping : uint8_t {
  kAllInOne,
  kByFirstFunction,
  kByThreadName,
  kFirstThreadsApart,
  kEachThread,
};

// What a view or an export needs. The rest is not worked out, which saves time and memory.
struct Needs {
  // Totals by function and by caller are complete with any of these.
  enum class Paths : uint8_t {
    kLarge,
    kUnpruned,  // Those that pruning leaves.
    kAll,
  };

  Grouping grouping = Grouping::kAllInOne;
  Paths paths = Paths::kLarge;
  std::optional<Metric::Id> all_paths_with{};  // It needs all if the recording has this metric.
  bool lines = false;
  bool timeline = false;
  bool trace = false;
  bool joins_openmp = false;
  bool callers = false;
  bool call_sites = false;
  bool thread_totals = false;
  bool spread = false;
  bool phases = false;
};

// What happened from a mark to the next.
struct Phase {
  Cost whole;
  FunctionIndex busiest = 0;  // By its own cost in the first metric.
  Cost its_cost;
};

// Where the slowest 1% of a function's calls spent their time. Samples tell calls apart only by a
// factor of two, so these may be more.
struct Tail {
  uint64_t least_ns = 0;
  uint64_t calls = 0;
  std::vector<std::pair<double, FunctionIndex>> places;  // With their shares, largest first.
};

class Query : public Facts {
 public:
  struct Group : ThreadSet {
    std::shared_ptr<Tree> tree;
  };

  Query() = default;
  explicit Query(Profile profile);

  // Joins the groups that this grouping does not keep apart.
  [[nodiscard]] Query regrouped(Grouping grouping, bool abridges) &&;

  // For an output that has no room for all paths.
  void replace_tree(size_t group, CallTree paths) {
    groups[group].tree = std::make_shared<Tree>(std::move(paths));
    sum_.reset();
  }

  // Of all threads.
  [[nodiscard]] const Tree& tree() const;
  [[nodiscard]] size_t count_paths() const;

  // `group` is the one whose tree `total` is from, if any.
  [[nodiscard]] Tail tail_of(const FunctionTotal& total, const Group* group = nullptr) const;

  std::vector<Group> groups;  // Busiest first.
  FunctionSet focus;          // Empty without --focus.

  // These three are there only if they were needed.
  Tree callers;  // From some functions to their callers. See queries/callers.h.
  Spread spread;
  std::map<size_t, Phase> phases;  // By mark.

  void serialize(auto& archive) {
    archive(static_cast<Facts&>(*this), groups, focus, callers, spread, phases, sum_);
  }

 private:
  void sort_groups();

  mutable std::shared_ptr<Tree> sum_;
};

}  // namespace callcap
