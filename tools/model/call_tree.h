#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <unordered_map>
#include <vector>

#include "tools/model/functions.h"
#include "tools/model/values.h"

namespace callcap {

using PathIndex = uint32_t;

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
  PathIndex descendant(PathIndex parent, std::span<const FunctionIndex> functions) {
    for (const FunctionIndex function : functions) parent = child(parent, function);
    return parent;
  }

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
  // All but the root, callers first.
  [[nodiscard]] auto indexes() const { return std::views::iota(PathIndex{1}, size_); }
  [[nodiscard]] bool empty() const { return size_ == 1; }
  const Path& operator[](PathIndex index) const {
    return chunks_[index / kChunkSize][index % kChunkSize];
  }
  Values& values(PathIndex index) { return chunks_[index / kChunkSize][index % kChunkSize].values; }

  void serialize(auto& archive) { archive(chunks_, size_); }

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

// A tree that is made from another, by a loop over that one's paths. Those that it neither keeps
// nor dissolves are dropped.
class Rewritten {
 public:
  explicit Rewritten(const CallTree& source) : places(source.size()), source_(source) {}

  [[nodiscard]] PathIndex place_of_caller(PathIndex path) const {
    return places[source_[path].parent];
  }

  // Both return the values that have taken the path's.
  Values& keep(PathIndex path, FunctionIndex function) {
    return move(path, tree.child(place_of_caller(path), function));
  }
  Values& move(PathIndex path, PathIndex place) {
    return tree.values(places[path] = place) += source_[path].values;
  }

  // Its cost goes to its caller, or else to "[hidden]".
  void dissolve(PathIndex path);

  CallTree tree;
  std::vector<PathIndex> places;  // By path of the source.

 private:
  const CallTree& source_;
};

// By path: its cost with that of all below it.
std::vector<Cost> sum_subtrees(const CallTree& tree);

// From the top down.
std::vector<FunctionIndex> functions_on(const CallTree& tree, PathIndex path);

// Each path's callees.
class Children {
 public:
  explicit Children(const CallTree& tree = {});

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

  void serialize(auto& archive) { archive(starts_, children_); }

 private:
  std::vector<PathIndex> starts_;
  std::vector<PathIndex> children_;
};

}  // namespace callcap
