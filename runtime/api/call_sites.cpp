// Nodes that a program opens and closes itself: call-site pairs and scopes.
//
// The exit of an instrumented function does not visit the open pairs, so one that was abandoned
// stays on their stack. It is known by its node no longer being current.
#include "base/hash.h"
#include "base/utf8.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/api/symbols.h"
#include "runtime/core/current.h"
#include "runtime/core/histograms.h"
#include "runtime/core/hooks.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/timing.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {
namespace {

Node* own_node(Thread& thread, Node* node) { return &node_of(own_cell(thread, as_cell(*node))); }

uint64_t site_id(const void* target) {
  return scramble(scramble(reinterpret_cast<uintptr_t>(target)) + module_key(target) + 1);
}

bool has_own_hooks(const Function* target) {
  return target != nullptr && (load(target->flags) & abi::kHookedCallSite) != 0;
}

Node* find_site(Thread& thread, Node& caller, uint64_t id, const void* target) {
  if (find_function(id) != nullptr) return find_or_add_path(thread, caller, {.id = id});
  if (thread.out_of_memory != 0) return nullptr;
  const Symbol symbol(target);
  return find_or_add_path(thread, caller, symbol.as_callee(id));
}

// A pair from this frame or a deeper one that does not lead to `current` was abandoned.
void drop_abandoned_pairs(Thread& thread, OpenPairs& open, const Node& current,
                          uintptr_t stack_address) {
  for (; open.count > 0; --open.count) {
    const OpenPair& pair = open.pairs[open.count - 1];
    if (pair.stack_address > stack_address) return;
    if (pair.counts && own_node(thread, pair.node) == &current) return;
    open.beyond_capacity = 0;
  }
}

// Stands for the caller's address in the pair of a scope.
constexpr char kScopeMarker = 0;
constexpr uint32_t kMostScopeNames = 1000;

struct ScopeNames {
  uint32_t count;
};

Node* find_scope(Thread& thread, Node& caller, const char* given) {
  char name[kMaxCommentBytes + 1];
  if (given == nullptr || *given == '\0') given = "(unnamed)";
  const size_t length = utf8_prefix_length(given, kMaxCommentBytes);
  text::copy(name, given, length);
  name[length] = '\0';
  Callee scope{.id = hash_text(name, 1), .name = name, .file = "", .flags = abi::kTimed};
  if (find_function(scope.id) == nullptr &&
      (load(per_process<ScopeNames>().count) >= kMostScopeNames ||
       fetch_add(per_process<ScopeNames>().count, 1) >= kMostScopeNames)) {
    scope.name = "[other scopes]";
    scope.id = hash_text(scope.name, 1);
  }
  return find_or_add_path(thread, caller, scope);
}

// `find(caller, counts)` gives the pair's node, and clears `counts` if that is the caller itself.
template <class Find>
void open_pair(Thread& thread, const void* caller_address, uintptr_t stack_address, Find find) {
  Node* caller = &node_of(current_cell(thread));
  charge(thread, target_of(*caller));
  OpenPairs* open = own_open_pairs();
  if (open != nullptr) drop_abandoned_pairs(thread, *open, *caller, stack_address);
  if (open == nullptr || open->count == OpenPairs::kCapacity) {
    if (open != nullptr) ++open->beyond_capacity;
    count_lost_call(&thread);
    return;
  }
  bool counts = true;
  Node* node = find(target_of(*caller), counts);
  if (!counts) node = caller;
  if (node == nullptr) {
    count_lost_call(&thread);
    node = thread.other_paths.get();
  } else if (counts) {
    prepare_change(thread, *node);
    add_unlocked(node->calls, is_recording(thread) ? 1 : 0);
  }
  // Claimed before it is filled, so that a signal handler's pairs go above it.
  OpenPair& pair = open->pairs[open->count];
  pair.stack_address = stack_address;
  store(open->count, open->count + 1);
  pair = {caller_address, stack_address, caller, node, skip_own_time(thread), counts};
  set_current(thread, *node);
}

void close_pair(Thread& thread, OpenPairs& open, const void* caller_address) {
  if (open.beyond_capacity > 0) {
    --open.beyond_capacity;
    return;
  }
  Node* current = &node_of(current_cell(thread));
  const Node* expected = current;
  for (size_t index = open.count; index-- > 0;) {
    const OpenPair& pair = open.pairs[index];
    if (own_node(thread, pair.node) != expected) continue;
    Node* caller = own_node(thread, pair.caller);
    if (pair.caller_address == caller_address) {
      const uint64_t now = charge(thread, target_of(*current));
      if (pair.counts && pair.node == expected && config.mode > Mode::kCounts) {
        note_duration(thread, target_of(*pair.node), pair.start, now);
        if (const int64_t ticks = format::stopwatch::ticks_between(pair.start, now); ticks >= 0)
          count_duration(thread, target_of(*pair.node), static_cast<uint64_t>(ticks));
      }
      set_current(thread, *caller);
      store(open.count, index);
      return;
    }
    expected = caller;
  }
}

}  // namespace
}  // namespace callcap::runtime

namespace runtime = callcap::runtime;

void _CAP_Start_Profiling(void* pCurrentFunction, void* pTargetFunction) {
  if (runtime::is_mode_never()) return;
  if (runtime::Thread* thread = runtime::own_thread()) {
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    runtime::open_pair(*thread, pCurrentFunction, frame, [&](runtime::Node& caller, bool& counts) {
      const uint64_t id = runtime::site_id(pTargetFunction);
      counts = !runtime::has_own_hooks(runtime::find_function(id));
      return counts ? runtime::find_site(*thread, caller, id, pTargetFunction) : &caller;
    });
  } else {
    runtime::count_lost_call(nullptr);
  }
}

void _CAP_End_Profiling(void* pCurrentFunction) {
  runtime::OpenPairs* open = runtime::local().open_pairs;
  if (open == nullptr) return;
  if (runtime::Thread* thread = runtime::own_thread()) {
    runtime::close_pair(*thread, *open, pCurrentFunction);
  }
}

void callcap_scope_begin(const char* name) {
  runtime::Thread* thread = runtime::is_mode_never() ? nullptr : runtime::own_thread();
  if (thread == nullptr) return;
  runtime::open_pair(*thread, &runtime::kScopeMarker,
                     reinterpret_cast<uintptr_t>(__builtin_frame_address(0)),
                     [&](runtime::Node& caller, bool& /*counts*/) {
                       return runtime::find_scope(*thread, caller, name);
                     });
}

void callcap_scope_end() { _CAP_End_Profiling(const_cast<char*>(&runtime::kScopeMarker)); }
