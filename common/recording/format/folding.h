// How a recursion with too many paths is recorded. docs/design.md explains it.
//
// A fold is a node of a made-up function, under the call that began the recursion. Its callees are
// the shared nodes, one for each function. Only links lead to them, from any caller.
#pragma once

#include "common/recording/format/tree.h"

namespace callcap::format {

inline constexpr uint64_t kFoldId = 0x3f1c5a7be9d20461;
inline constexpr const char* kFoldName = "[folded recursion]";

// No function has this key. Its samples did not reach the call that began the recursion.
inline constexpr uint32_t kKeyOfBrokenWalks = 2;

// The samples of one phase that were taken under a fold, and found a function on the stack that the
// path did not show. The record with the fold's own key has all of its samples.
struct alignas(8) StackSamples {
  static constexpr Kind kKind = Kind::kStackSamples;

  Record record;
  Near<Node> fold;
  uint32_t key;  // See abi::key_of.
  uint64_t running_us;
  uint64_t blocked_us;
  uint32_t count;
  uint8_t phase;

  // Of use to the runtime alone.
  Near<StackSamples> next_in_bucket;
  uint32_t last_seen;  // The number of a sample.
};

static_assert(sizeof(StackSamples) == 48);

}  // namespace callcap::format
