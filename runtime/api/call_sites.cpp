// Nodes that a program opens and closes itself: call-site pairs and scopes.
//
// The exit of an instrumented function does not visit the open pairs, so one that was abandoned
// stays on their stack. It is known by its node no longer being current.
#include "base/hash.h"
#include "base/utf8.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/api/symbols.h"
#include "runtime/core/callers.h"
#include "runtime/core/carried_scopes.h"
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

void note_length(Thread& thread, Node& node, uint64_t start, uint64_t now) {
  if (config.mode <= Mode::kCounts) return;
  note_duration(thread, target_of(node), start, now);
  if (const int64_t ticks = format::stopwatch::ticks_between(start, now); ticks >= 0)
    count_duration(thread, target_of(node), static_cast<uint64_t>(ticks));
}

void count_call(Thread& thread, Node& node) {
  prepare_change(thread, node);
  add_unlocked(node.calls, is_recording(thread) ? 1 : 0);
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
void open_pair(Thread& thread, const void* caller_address, uintptr_t stack_address, bool is_carried,
               Find find) {
  if (local().has_carried_scopes) follow_carried_scopes(thread);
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

void begin_scope(const char* name, uintptr_t stack_address, bool is_carried) {
  Thread* thread = is_mode_never() ? nullptr : own_thread();
  if (thread == nullptr) return;
  open_pair(*thread, &kScopeMarker, stack_address, is_carried,
            [&](Node& caller, bool& /*counts*/) { return find_scope(*thread, caller, name); });
}

void end_scope(uintptr_t stack_address) {
  Thread* thread = is_mode_never() ? nullptr : own_thread();
  if (thread == nullptr) return;
  if (local().has_carried_scopes) follow_carried_scopes(*thread);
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

// In a coroutine's frame. It may go on in another thread, so its clock is the machine's.
struct CoroutineScopes {
  struct alignas(8) Scope {
    format::Ref<const Function> function;
    format::Ref<Cell> caller;
    uint64_t start_ticks;
  };
  static_assert(sizeof(Scope) == abi::kWordsPerCoroutineScope * sizeof(uint64_t));

  uint32_t capacity;
  uint32_t count;  // Those past the capacity have no Scope, and nor have those with no function.

  Scope* scope(uint32_t index) {
    Scope* one = reinterpret_cast<Scope*>(this + 1) + index;
    return index < capacity && one->function.get() != nullptr ? one : nullptr;
  }
};

void enter_scope(Thread& thread, CoroutineScopes::Scope& scope, Node& node) {
  scope.caller.set(&current_cell(thread));
  set_current(thread, node);
}

bool is_current(Thread& thread, const CoroutineScopes::Scope& scope) {
  const Function* function = node_of(current_cell(thread)).function.get();
  return function != nullptr && function->id == scope.function.get()->id;
}

void begin_coroutine_scope(CoroutineScopes& scopes, const char* name) {
  if (scopes.count++ >= scopes.capacity) return;
  auto& scope = reinterpret_cast<CoroutineScopes::Scope*>(&scopes + 1)[scopes.count - 1];
  scope.function.set(nullptr);
  Thread* thread = is_mode_never() ? nullptr : own_thread();
  if (thread == nullptr) return;
  charge(*thread, current_node(*thread));
  Node* node = find_scope(*thread, current_node(*thread), name);
  if (node == nullptr) {
    count_lost_call(thread);
    return;
  }
  count_call(*thread, *node);
  scope.function.set(node->function.get());
  scope.start_ticks = config.mode > Mode::kCounts ? read_ticks(config.clock) : 0;
  enter_scope(*thread, scope, *node);
}

void continue_scopes(CoroutineScopes& scopes) {
  Thread* thread = scopes.count == 0 || is_mode_never() ? nullptr : own_thread();
  if (thread == nullptr) return;
  // The compiler may have found that the coroutine goes on at once.
  const CoroutineScopes::Scope* last = scopes.scope(scopes.count - 1);
  if (last != nullptr && is_current(*thread, *last)) return;
  charge(*thread, current_node(*thread));
  for (uint32_t index = 0; index < scopes.count; ++index) {
    CoroutineScopes::Scope* scope = scopes.scope(index);
    if (scope == nullptr) continue;
    const Function* function = scope->function.get();
    if (Node* node = find_or_add_path(*thread, current_node(*thread),
                                      {.id = function->id, .in_other_tree = function}))
      enter_scope(*thread, *scope, *node);
  }
}

// Its duration includes the time for which it was suspended.
void end_coroutine_scope(CoroutineScopes& scopes) {
  const CoroutineScopes::Scope* scope = scopes.scope(--scopes.count);
  Thread* thread = scope != nullptr && !is_mode_never() ? own_thread() : nullptr;
  if (thread == nullptr || !is_current(*thread, *scope)) return;
  Node& node = current_node(*thread);
  const uint64_t now = charge(*thread, node);
  if (is_recording(*thread))
    note_length(*thread, node,
                format::stopwatch::reading(load(thread->stopwatch), scope->start_ticks), now);
  thread->cursor.current.set(scope->caller.get());
}

}  // namespace
}  // namespace callcap::runtime

namespace runtime = callcap::runtime;

void _CAP_Start_Profiling(void* pCurrentFunction, void* pTargetFunction) {
  if (runtime::is_mode_never()) return;
  if (runtime::Thread* thread = runtime::own_thread()) {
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
  if (runtime::Thread* thread = runtime::own_thread()) {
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

// The plugin puts these in the place of the two above. abi/hooks.h says where.
#pragma GCC visibility push(default)
extern "C" {

void __callcap_begin_unended_scope_v3(const char* name, const void* ender) {
  runtime::begin_scope(name, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)),
                       ender != nullptr || callcap::load(runtime::has_unknown_ender));
}

void __callcap_begin_coroutine_scope_v3(runtime::CoroutineScopes* scopes, const char* name) {
  runtime::begin_coroutine_scope(*scopes, name);
}

void __callcap_continue_scopes_v3(runtime::CoroutineScopes* scopes) {
  runtime::continue_scopes(*scopes);
}

void __callcap_end_coroutine_scope_v3(runtime::CoroutineScopes* scopes) {
  if (scopes->count == 0) {
    callcap_scope_end();
  } else {
    runtime::end_coroutine_scope(*scopes);
  }
}
}
#pragma GCC visibility pop
