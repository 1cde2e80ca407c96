#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "tools/model/durations.h"
#include "tools/model/line_counts.h"

namespace callcap {

using PathIndex = uint32_t;

// The values of a recording's optional metrics, such as counters. Those beyond the end are zero.
// Few paths have any, so the others pay for one pointer.
class Extras {
 public:
  Extras() = default;
  Extras(const Extras& other) { *this += other; }
  Extras(Extras&&) = default;
  Extras& operator=(const Extras& other) { return *this = Extras(other); }
  Extras& operator=(Extras&&) = default;
  ~Extras() = default;

  int64_t operator[](size_t index) const {
    return values_ && index < values_->size() ? (*values_)[index] : 0;
  }
  void add(size_t index, int64_t amount);
  Extras& operator+=(const Extras& other) {
    if (other.values_) add_all(*other.values_);
    return *this;
  }
  Extras& operator-=(const Extras& other);
  [[nodiscard]] Extras times(double factor) const;
  [[nodiscard]] bool is_zero() const { return !values_; }

 private:
  void add_all(const std::vector<int64_t>& amounts);

  std::unique_ptr<std::vector<int64_t>> values_;
};

struct Doubt {
  // How far sampled times may be off, as variances in square nanoseconds, since those add up.
  float time = 0;
  float state = 0;  // Of how a time divides into running and waiting.

  // About how much a row lacks because a fold shows it: in nanoseconds, or in calls where there are
  // no times. The fold has the opposite, so that it cancels above them both.
  float folded = 0;

  Doubt& operator+=(const Doubt& other) {
    time += other.time;
    state += other.state;
    folded += other.folded;
    return *this;
  }
};

// A path together with all below it.
struct Subtree {
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  uint64_t cpu_ns = 0;
  Doubt doubt;
  Extras extras;
  bool has_folded_time = false;  // Samples of the stack have supplied what `doubt.folded` is for.

  Subtree& operator+=(const Subtree& other);
};

// What only a function's row in a fold has.
class Folded {
 public:
  struct Numbers {
    uint64_t calls = 0;  // Rows under its callers count these, and this row has their time.
    Subtree elsewhere;   // While it was on the stack, but the cost went to other rows of the fold.
  };

  Folded() = default;
  explicit Folded(Numbers numbers) : numbers_(std::make_unique<Numbers>(std::move(numbers))) {}
  Folded(const Folded& other) { *this += other; }
  Folded(Folded&&) = default;
  Folded& operator=(const Folded& other) { return *this = Folded(other); }
  Folded& operator=(Folded&&) = default;
  ~Folded() = default;

  explicit operator bool() const { return numbers_ != nullptr; }
  const Numbers* operator->() const { return numbers_.get(); }
  Folded& operator+=(const Folded& other);

 private:
  std::unique_ptr<Numbers> numbers_;
};

// What was measured on exactly one path, without its callees.
struct Values {
  uint64_t calls = 0;
  uint64_t self_ns = 0;
  uint64_t cpu_ns = 0;  // Part of self_ns.
  uint64_t longest_ns = 0;
  float hook_ns = 0;  // Estimated.
  Doubt doubt;
  bool recursive : 1 = false;  // Its calls include folded ones.
  bool self_sampled : 1 = false;
  bool total_sampled : 1 = false;
  bool is_library : 1 =
      false;  // Code without hooks. Only a caller with line counts counts its calls.
  bool is_inlined : 1 = false;  // Its calls are estimated.
  bool has_work : 1 = false;
  Extras extras;
  LineCounts lines;
  Durations durations;
  Folded folded;

  Values& operator+=(const Values& other);
  // For people. Sums need `calls`.
  [[nodiscard]] uint64_t shown_calls() const {
    return calls == 0 && folded ? folded->calls : calls;
  }
  // It has nothing but calls, whose cost is in a fold.
  [[nodiscard]] bool is_folded_call() const { return doubt.folded > 0 && self_ns == 0 && !folded; }
  [[nodiscard]] bool is_zero() const { return calls == 0 && self_ns == 0 && extras.is_zero(); }
  // A histogram lacks a path's first calls, and a function's lacks its paths that have none.
  [[nodiscard]] bool has_percentiles() const {
    return durations.calls() != 0 && durations.calls() >= calls - calls / 10;
  }
};

struct Path {
  PathIndex parent = 0;
  FunctionIndex function = 0;
  Values values;
};

// Path 0 is a root that stands for no function. Every other path comes after its parent, so one
// loop visits callers first, and one loop backwards visits callees first.
class CallTree {
 public:
  static constexpr PathIndex kRoot = 0;

  void reserve(size_t paths) { chunks_.front().reserve(std::min<size_t>(paths, kChunkSize)); }

  // Finds or adds.
  PathIndex child(PathIndex parent, FunctionIndex function);
  // Adds without looking, which is far quicker. The tree may then hold a path twice, until it is
  // added to another.
  PathIndex append(PathIndex parent, FunctionIndex function, const Values& values) {
    if (size_ % kChunkSize == 0) chunks_.emplace_back().reserve(kChunkSize);
    chunks_.back().push_back({.parent = parent, .function = function, .values = values});
    return size_++;
  }
  // With `renumbering`, each function of `other` stands for the one at its index there.
  // Returns where each of its paths has gone.
  std::vector<PathIndex> add(const CallTree& other,
                             std::span<const FunctionIndex> renumbering = {});

  [[nodiscard]] PathIndex size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 1; }
  const Path& operator[](PathIndex index) const {
    return chunks_[index / kChunkSize][index % kChunkSize];
  }
  Values& values(PathIndex index) { return chunks_[index / kChunkSize][index % kChunkSize].values; }

 private:
  PathIndex& slot_for(PathIndex parent, FunctionIndex function);
  void update_slots();

  // In chunks, since a vector of millions would need three times its room whenever it grows.
  static constexpr PathIndex kChunkSize = 1U << 16U;
  std::vector<std::vector<Path>> chunks_{std::vector<Path>(1)};
  PathIndex size_ = 1;
  // Open addressing, with kRoot for a free slot: a node-based map would double the tree's size.
  std::vector<PathIndex> slots_;
  PathIndex paths_in_slots_ = 1;
};

std::vector<Subtree> sum_subtrees(const CallTree& tree);

// From the top down.
std::vector<FunctionIndex> functions_on(const CallTree& tree, PathIndex path);

// Each path's callees.
class Children {
 public:
  explicit Children(const CallTree& tree);

  [[nodiscard]] std::span<const PathIndex> of(PathIndex parent) const {
    return {children_.data() + starts_[parent], children_.data() + starts_[parent + 1]};
  }
  std::span<PathIndex> of(PathIndex parent) {
    return {children_.data() + starts_[parent], children_.data() + starts_[parent + 1]};
  }

  // Depth first, without the root, and without recursion, since a tree may be deep.
  template <class Enter, class Leave>
  void walk(Enter enter, Leave leave) const {
    std::vector<std::span<const PathIndex>> pending{of(CallTree::kRoot)};
    while (!pending.empty()) {
      if (!pending.back().empty()) {
        enter(pending.back().front());
        pending.push_back(of(pending.back().front()));
        continue;
      }
      pending.pop_back();
      if (pending.empty()) return;
      leave(pending.back().front());
      pending.back() = pending.back().subspan(1);
    }
  }

 private:
  std::vector<PathIndex> starts_;
  std::vector<PathIndex> children_;
};

}  // namespace callcap
