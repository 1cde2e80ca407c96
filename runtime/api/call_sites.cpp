// Nodes that a program opens and closes itself: call-site pairs and scopes.
//
// The exit of an instrumented function does not visit the open pairs, so one that was abandoned
// stays on their stack. It is known by its node no longer being current.
#include "common/base/hash.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/api/symbols.h"
#include "runtime/core/callers.h"
#include "runtime/core/carried_scopes.h"
#include "runtime/core/current.h"
#include "runtime/core/hooks.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/open_scopes.h"
#include "runtime/core/own_nodes.h"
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
  return find_or_add_path(thread, caller, as_callee(symbol.describe(id)));
}

// Nearer than this, two calls of the runtime come from one frame, or from one and its helper.
constexpr uintptr_t kSameFrame = 256;

uintptr_t distance(uintptr_t a, uintptr_t b) { return a > b ? a - b : b - a; }

// A pair from this frame or a deeper one that does not lead to `current` was abandoned, unless it
// is on a fiber's stack.
void drop_abandoned_pairs(Thread& thread, OpenPairs& open, const Node& current,
                          uintptr_t stack_address) {
  for (; open.count > 0; --open.count) {
    const OpenPair& pair = open[open.count - 1];
    if (pair.stack_address > stack_address || pair.is_carried) return;
    if (has_fibers && stack_address - pair.stack_address > kSameFrame) return;
    if (pair.counts && own_node(thread, pair.node) == &current) return;
    open.beyond_capacity = 0;
  }
}

// `find(caller, counts)` gives the pair's node, and clears `counts` if that is the caller itself.
template <class Find>
void open_pair(Thread& thread, const void* caller_address, uintptr_t stack_address, bool is_carried,
               Find find) {
  if (follows_scopes(local())) follow_carried_scopes(thread);
  Node* caller = &node_of(current_cell(thread));
  charge(thread, target_of(*caller));
  OpenPairs* open = own_open_pairs();
  if (open != nullptr) drop_abandoned_pairs(thread, *open, *caller, stack_address);
  if (open == nullptr || !open->make_room()) {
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
    is_carried = false;
  } else if (counts) {
    count_call(thread, *node);
  }
  // Claimed before it is filled, so that a signal handler's pairs go above it.
  OpenPair& pair = (*open)[open->count];
  pair.stack_address = stack_address;
  pair.node = pair.caller = caller;
  pair.is_carried = false;
  store(open->count, open->count + 1);
  pair = {caller_address,
          stack_address,
          caller,
          node,
          skip_own_time(thread),
          counts,
          is_carried,
          static_cast<uint8_t>(is_recording(thread) ? thread.phase + 1 : 0)};
  set_current(thread, *node);
  if (is_carried) note_carried_scope(thread, *node);
}

// The newest below `end` that has that node, or `end`. Fibers may each have one.
size_t find_pair(Thread& thread, OpenPairs& open, size_t end, const Node& node,
                 uintptr_t stack_address) {
  size_t found = end;
  uintptr_t least = UINTPTR_MAX;
  for (size_t index = end; index-- > 0 && least > kSameFrame;) {
    const uintptr_t gap = has_fibers ? distance(open[index].stack_address, stack_address) : 0;
    if (gap >= least || own_node(thread, open[index].node) != &node) continue;
    found = index;
    least = gap;
  }
  return found;
}

// Returns whether it found one.
bool close_pair(Thread& thread, OpenPairs& open, const void* caller_address,
                uintptr_t stack_address) {
  if (open.beyond_capacity > 0) {
    --open.beyond_capacity;
    return true;
  }
  Node* current = &node_of(current_cell(thread));
  const Node* expected = current;
  for (size_t end = open.count;;) {
    const size_t index = find_pair(thread, open, end, *expected, stack_address);
    if (index == end) return false;
    const OpenPair& pair = open[index];
    Node* caller = own_node(thread, pair.caller);
    if (pair.caller_address == caller_address) {
      const uint64_t now = charge(thread, target_of(*current));
      if (pair.counts && pair.node == expected) note_length(thread, *pair.node, pair.start, now);
      if (pair.is_carried) note_carried_scope(thread, *pair.node);
      set_current(thread, *caller);
      has_fibers ? open.erase(index) : store(open.count, index);
      return true;
    }
    expected = caller;
    end = index;
  }
}

bool close_carried_scope(Thread& thread, OpenPairs& open) {
  for (size_t index = open.count; index-- > 0;) {
    const OpenPair& pair = open[index];
    if (!pair.is_carried) continue;
    const uint64_t now = charge(thread, current_node(thread));
    if (is_own(thread, *pair.node)) note_length(thread, *pair.node, pair.start, now);
    note_carried_scope(thread, *own_node(thread, pair.node));
    open.erase(index);
    return true;
  }
  return false;
}

// Set once a scope was ended in a way that the linker could not tell of.
constinit bool has_unknown_ender = false;

// Inlined, these two would move the frame's address away from the caller's stack pointer.
[[gnu::noinline]] void begin_scope(const char* name, uintptr_t stack_address, bool is_carried) {
  const Visit visit;
  Thread* thread = thread_with_path();
  if (config.has_plain_bodies) note_scope_begun(name, stack_address, is_carried);
  if (thread == nullptr) return;
  open_pair(*thread, &kScopeMarker, stack_address, is_carried,
            [&](Node& caller, bool& /*counts*/) { return find_scope(*thread, caller, name); });
}

[[gnu::noinline]] void end_scope(uintptr_t stack_address) {
  const Visit visit;
  Thread* thread = thread_with_path();
  if (config.has_plain_bodies) note_scope_ended(stack_address);
  if (thread == nullptr) return;
  if (follows_scopes(local())) follow_carried_scopes(*thread);
  OpenPairs* open = local().open_pairs;
  if (open != nullptr && (close_pair(*thread, *open, &kScopeMarker, stack_address) ||
                          close_carried_scope(*thread, *open)))
    return;
  Node& current = node_of(current_cell(*thread));
  const Function* function = current.function.get();
  if (has_fibers && function != nullptr && is_opened_by_hand(*function)) {
    // Its fiber began it on another thread.
    charge(*thread, target_of(current));
    set_current(*thread, *current.parent.get());
  } else if (open != nullptr && open->count > 0) {
    store(has_unknown_ender, true);
  }
}

}  // namespace
}  // namespace callcap::runtime

namespace runtime = callcap::runtime;

void _CAP_Start_Profiling(void* pCurrentFunction, void* pTargetFunction) {
  const runtime::Visit visit;
  if (runtime::is_mode_never() || !runtime::is_admitted()) return;
  if (runtime::Thread* thread = runtime::thread_with_path()) {
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    runtime::open_pair(
        *thread, pCurrentFunction, frame, false, [&](runtime::Node& caller, bool& counts) {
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
  const runtime::Visit visit;
  if (runtime::Thread* thread = runtime::thread_with_path()) {
    runtime::close_pair(*thread, *open, pCurrentFunction,
                        reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  }
}

void callcap_scope_begin(const char* name) {
  runtime::begin_scope(name, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)), false);
}

void callcap_scope_end() {
  runtime::end_scope(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
}

// The plugin puts this in the place of a callcap_scope_begin that its function does not end.
extern "C" [[gnu::visibility("default")]] void __callcap_begin_unended_scope_v3(const char* name,
                                                                                const void* ender) {
  runtime::begin_scope(name, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)),
                       ender != nullptr || callcap::load(runtime::has_unknown_ender));
}
