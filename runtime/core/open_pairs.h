// The calling thread's open pairs of _CAP_Start_Profiling and _CAP_End_Profiling.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/abi/hooks.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// Stands for the caller's address in the pair of a scope.
[[gnu::visibility("hidden")]] inline constexpr char kScopeMarker = 0;

struct OpenPair {
  const void* caller_address;
  uintptr_t stack_address;
  Node* caller;  // Either may be a link.
  Node* node;
  uint64_t start;
  bool counts;      // If not, the target's own hooks do, and `node` is `caller`.
  bool is_carried;  // See carried_scopes.h.
  uint8_t phase;    // In which its call was counted, plus 1; or 0.
};

struct OpenPairs {
  static constexpr size_t kCapacity = 32768;
  static constexpr size_t kPerPage = 72;

  size_t count;
  size_t beyond_capacity;
  OpenPair* pages[kCapacity / kPerPage + 1];

  OpenPair& operator[](size_t index) { return pages[index / kPerPage][index % kPerPage]; }

  // False if there is no room for one more.
  bool make_room();
  void erase(size_t index);
};

// Null if there is no memory for them.
OpenPairs* own_open_pairs();
void release_open_pairs();

// Called when a function is first entered below `site`, from a hook at `hook_address`. If it is the
// site's own target, takes back the pair's count and returns the pair's caller; otherwise `site`.
Node& yield_to_hooked_target(Node& site, const abi::Descriptor& entered, const char* hook_address);

}  // namespace callcap::runtime
