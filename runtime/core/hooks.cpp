// What the thunks call when the inline hooks cannot do the work themselves.
//
// Like all code behind a thunk, this uses general registers only and never calls libc directly.
#include "core/hooks.h"

#include "common/switches.h"
#include "core/callee_table.h"
#include "core/open_pairs.h"
#include "core/threads.h"
#include "core/timing.h"
#include "core/tree.h"
#include "format/hook_abi.h"

namespace callcap::runtime {

// Returned in registers on x86-64, and through memory on i386.
struct Entry {
  uintptr_t token;
  uint64_t start;
};

namespace {

constexpr uint64_t kCallsToProveHot = 1000;

uintptr_t token_of(const Node& caller) { return reinterpret_cast<uintptr_t>(&caller); }
Node* caller_in(uintptr_t token) { return reinterpret_cast<Node*>(token & ~abi::kTimedBit); }

bool is_sampled() { return load(process.header->sampled) != 0; }

// Whether calls of this path may skip the thunks until the thread's salt changes.
bool may_go_untimed(Node& node, bool recording) {
  if (process.header->mode <= Mode::kCounts) return true;
  if (!recording) {
    // Nothing is measured, so being hot is enough. A cold function may be about to call Start.
    if (node.stopped_calls == UINT8_MAX) return true;
    ++node.stopped_calls;
    return false;
  }
  return is_sampled() && node.calls >= kCallsToProveHot &&
         node.self_ticks < node.calls * image.short_call_ticks &&
         (node.flags & format::kOtherPaths) == 0;
}

// `now` is the thread's clock, already charged to the caller.
Entry enter_node(Thread& thread, Node& caller, Node& node, uint64_t now) {
  // The salt is read before the gate and changed after it, so a Start spoils any key set here.
  const uint32_t salt = load(thread.salt);
  const bool recording = is_recording(thread);
  const bool untimed = may_go_untimed(node, recording);
  if (untimed) {
    if (image.mode == Mode::kAdaptive) node.flags |= format::kUntimed;
    store(node.key, abi::key_part(node.function_id) + salt);
  }
  add_unlocked(node.calls, recording ? 1 : 0);
  thread.current.set(&node);
  return {.token = token_of(caller) | (untimed ? 0 : abi::kTimedBit), .start = now};
}

bool is_call_site(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr && (function->flags & format::kCallSite) != 0;
}

[[gnu::noinline]] Entry enter_new_path(const abi::Descriptor& callee, const char* hook_address) {
  Thread* thread = own_thread();
  if (thread == nullptr) {
    count_lost_call(nullptr);
    return {.token = token_of(no_node) | abi::kTimedBit, .start = 0};
  }
  Node* caller = own_node(*thread, thread->current.get());
  uint64_t now = charge(*thread, *caller);
  if (is_call_site(*caller)) caller = yield_to_hooked_target(*caller, callee, hook_address);

  const char* cursor_before = thread->block_cursor.get();
  Node* node = find_callee(*caller, callee.id);
  if (node == nullptr && load(process.low_on_memory)) {
    node = find_callee(*thread->other_paths.get(), callee.id);
  }
  if (node == nullptr) node = find_or_add_path(*thread, *caller, Callee::from(callee));
  if (thread->block_cursor.get() != cursor_before) now = skip_own_time(*thread);
  if (node != nullptr) return enter_node(*thread, *caller, *node, now);

  count_lost_call(thread);
  thread->current.set(thread->other_paths.get());
  return {.token = token_of(*caller) | abi::kTimedBit, .start = now};
}

// After a Start, frames entered on the fast path are still open, so every exit takes the thunk.
// That can end once the thread is stopped again, or a sampler accounts for untimed calls.
void let_untimed_exits_skip_thunk(Thread& thread) {
  if (is_recording(thread) && !is_sampled()) return;
  exchange(thread.exit_mask, Thread::kExitsIfTimed);
  if (is_recording(thread) && !is_sampled()) store(thread.exit_mask, Thread::kAllExits);
}

// Until a forked child makes a call or ends a timed one, it needs no file.
bool exit_without_record(uintptr_t token) {
  const bool is_new_child =
      __callcap_thread_v1 == &dormant_thread && local.inherited_current != nullptr;
  if (!is_new_child || (token & abi::kTimedBit) != 0) return false;
  local.inherited_current = caller_in(token);
  return true;
}

}  // namespace

void count_lost_call(Thread* thread) {
  if (thread != nullptr) {
    add_unlocked(thread->lost_calls, is_recording(*thread) ? 1 : 0);
  } else if (!local.attaching && process.header != nullptr &&
             should_record(*image.control, *process.header, 0)) {
    fetch_add(process.header->lost_calls, 1);
  }
}

extern "C" Entry callcap_enter(const abi::Descriptor* callee, const char* hook_address) {
  Thread& thread = *__callcap_thread_v1;
  Node& caller = *thread.current.get();
  const bool at_home = is_attached(thread) && caller.thread.pointer == &thread;
  Node* node = at_home ? find_callee(caller, callee->id) : nullptr;
  if (node == nullptr) return enter_new_path(*callee, hook_address);

  if (load(node->key) == abi::key_part(callee->id) + load(thread.salt)) {
    note_displaced_call(thread, caller);
    add_unlocked(node->calls, is_recording(thread) ? 1 : 0);
    thread.current.set(node);
    return {.token = token_of(caller), .start = 0};
  }
  return enter_node(thread, caller, *node, charge(thread, caller));
}

extern "C" void callcap_exit(uintptr_t token, const abi::Descriptor* function, uint64_t start) {
  if (!is_attached(*__callcap_thread_v1) && exit_without_record(token)) return;
  Thread* thread = own_thread();
  if (thread == nullptr) return;

  Node* current = own_node(*thread, thread->current.get());
  const uint64_t now = charge(*thread, *current);
  Node* caller = own_node(*thread, caller_in(token));
  // A start taken on another thread's clock means nothing on this one.
  if ((token & abi::kTimedBit) != 0 && caller == caller_in(token)) {
    Node* node =
        current->function_id == function->id ? current : find_callee(*caller, function->id);
    if (node != nullptr) note_duration(*node, start, now);
  }
  thread->current.set(caller);
  if (load(thread->exit_mask) != Thread::kExitsIfTimed) let_untimed_exits_skip_thunk(*thread);
}

// Control is back in `function` by some way that skipped exits: unwinding, longjmp, a fiber switch.
extern "C" void callcap_resume(uintptr_t token, const abi::Descriptor* function) {
  Thread* thread = own_thread();
  if (thread == nullptr) return;
  Node* current = own_node(*thread, thread->current.get());
  Node* caller = own_node(*thread, caller_in(token));
  Node* node = find_callee(*caller, function->id);
  if (node == nullptr) node = find_or_add_path(*thread, *caller, Callee::from(*function));
  if (node == nullptr) node = thread->other_paths.get();
  if (node != current) charge(*thread, *current);
  thread->current.set(node);
}

}  // namespace callcap::runtime
