// Keeps the heavy branches of a folded recursion apart: a path that many samples find on the stack
// gets nodes of its own.
#pragma once

#include "common/base/hash.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// How often samples have found each of the paths that have no node.
struct BranchCounts {
  static constexpr size_t kEntries = 2048;
  static constexpr size_t kAwaitedCalls = 64;

  struct Entry {
    uint32_t hash;
    uint32_t count;
  };

  uint32_t samples;
  Entry entries[kEntries];

  // Calls that are to start a walk when they next come, since their caller may have to move.
  const Node* awaited_calls[kAwaitedCalls];

  const Node*& place_for(const Node& call) {
    return awaited_calls[scramble(reinterpret_cast<uintptr_t>(&call)) % kAwaitedCalls];
  }
};

// The keys of the functions on the stack, from the innermost outwards.
struct StackKeys {
  static constexpr uint32_t kCapacity = 512;  // Of a deeper stack it keeps the outermost.

  uint32_t count;
  uint32_t keys[kCapacity];

  void add(uint32_t key) { keys[count++ % kCapacity] = key; }
};

// `fold` is the outermost on the path. Returns the innermost function's node, or null if
// its path is still folded. Needs blocked signals.
Node* follow_branch(Thread& thread, BranchCounts& counts, const StackKeys& stack, Node& fold,
                    bool is_sample);

}  // namespace callcap::runtime
