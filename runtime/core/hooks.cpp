// What the thunks call when the inline hooks cannot do the work themselves.
//
// Like all code behind a thunk, this uses general registers only and never calls libc directly.
#include "runtime/core/hooks.h"

#include "abi/hooks.h"
#include "recording/shared/changes.h"
#include "runtime/arch/layout.h"
#include "runtime/base/warn.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/current.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/process.h"
#include "runtime/core/records.h"
#include "runtime/core/threads.h"
#include "runtime/core/timing.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {

// Returned in registers on x86-64, and through memory on i386.
struct Entry {
  void* token;
  uint64_t start;
};

static_assert(offsetof(Thread, handle) == THREAD_HANDLE && offsetof(Thread, node) == THREAD_NODE &&
              offsetof(Thread, stopwatch) == THREAD_STOPWATCH &&
              offsetof(Thread, process) == THREAD_PROCESS &&
              offsetof(Thread, last_event) == THREAD_LAST_EVENT);
static_assert(
    record_size(sizeof(Node)) == NODE_SIZE && offsetof(Node, slot_mask) == NODE_SLOT_MASK &&
    offsetof(Node, function_id) == NODE_FUNCTION_ID && offsetof(Node, slots) == NODE_SLOTS &&
    offsetof(Node, calls) == NODE_CALLS && offsetof(Node, self_ticks) == NODE_SELF_TICKS &&
    offsetof(Node, intervals) == NODE_INTERVALS && offsetof(Node, thread) == NODE_THREAD &&
    offsetof(Node, handles[1]) == NODE_RECORDING_HANDLE && offsetof(Node, flags) == NODE_FLAGS &&
    offsetof(Node, longest_ticks) == NODE_LONGEST_TICKS);
static_assert(offsetof(format::Process, sampled) == PROCESS_SAMPLED &&
              format::kFlipsSwitch == FLIPS_SWITCH && format::stopwatch::kShift == STOPWATCH_SHIFT);
static_assert(offsetof(ProcessState, header) == 0 && offsetof(Timing, uses_tsc) == 0 &&
              offsetof(Timing, watchers) == 4);

namespace {

// By then the thunks have cost a path about as much as putting it on the fast path does.
constexpr uint8_t kCallsToProveHot = 32;
// A small program can afford to measure more, and would get few samples.
constexpr uint64_t kTimedCallsAmongFewHotPaths = 1000;
constexpr uint32_t kManyHotPaths = 16;

// A node starts with its size, and a cell with a key or 0.
bool is_node(const void* token) {
  const uint32_t first_word = load(*static_cast<const uint32_t*>(token));
  return first_word != 0 && first_word % 2 == 0;
}

Node* caller_in(void* token) {
  return is_node(token) ? static_cast<Node*>(token) : &node_of(*static_cast<Cell*>(token));
}

bool has_proved_hot_and_short(Thread& thread, Node& node) {
  if ((node.flags & format::kUntimed) != 0) return true;
  const uint64_t enough =
      thread.untimed_paths < kManyHotPaths ? kTimedCallsAmongFewHotPaths : kCallsToProveHot;
  if (node.calls < enough || node.self_ticks >= node.calls * timing.short_call_ticks) return false;
  node.flags |= format::kUntimed;
  ++thread.untimed_paths;
  return true;
}

// Whether calls of this path may skip the thunks until the thread's cells are disarmed.
bool may_go_untimed(Thread& thread, Node& node, bool recording) {
  if ((node.flags & (format::kOtherPaths | format::kFlipsSwitch)) != 0) return false;
  if (recording && timing.watchers != 0 && (node.flags & format::kUnwantedPath) == 0) return false;
  if (recording && config.mode > Mode::kCounts) {
    return load(process.header->sampled) != 0 && has_proved_hot_and_short(thread, node);
  }
  if (node.heat >= kCallsToProveHot) return true;
  ++node.heat;
  return false;
}

[[gnu::always_inline]] inline void count_and_move_to(Thread& thread, Node& node) {
  add_unlocked(node.calls, is_recording(thread) ? 1 : 0);
  set_current(thread, node);
}

[[gnu::noinline]] Entry enter_with_extra_work(Thread& thread, Node& caller, Node& node,
                                              uint64_t now) {
  if ((node.flags & format::kFlipsSwitch) != 0) {
    const bool starts = (node.function.get()->flags & abi::kStartsHere) != 0;
    change_process(*config.control, own_process_view(),
                   {.action = starts ? Action::kStart : Action::kStop});
    tell_watchers(&Collector::restart, thread);
    now = skip_own_time(thread);
  }
  for_each_collector(
      &Collector::enter, [&](auto enter) { now = enter(thread, caller, node, now); },
      timing.watchers);
  count_and_move_to(thread, node);
  return {.token = &caller, .start = now};
}

// `now` is the thread's clock, already charged to the caller.
[[gnu::always_inline]] inline Entry enter_timed(Thread& thread, Node& caller, Node& node,
                                                uint64_t now) {
  if ((timing.watchers | (node.flags & format::kFlipsSwitch)) != 0)
    return enter_with_extra_work(thread, caller, node, now);
  count_and_move_to(thread, node);
  return {.token = &caller, .start = now};
}

bool is_call_site(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr && (function->flags & abi::kCallSite) != 0;
}

// Its inline hooks expect another layout, so it must never get a cell or a node.
bool is_of_other_version(const abi::Descriptor& function) {
  if (function.hook_version == abi::kHookVersion) return false;
  static constinit bool has_warned = false;
  if (exchange(has_warned, true)) return true;
  Warning warning;
  warn(warning << "some code has hook version " << uint32_t{function.hook_version}
               << ", but this runtime has version " << uint32_t{abi::kHookVersion}
               << ", so that code is not recorded; rebuild it with this callcap");
  return true;
}

[[gnu::noinline]] Entry enter_new_path(const abi::Descriptor& callee, const char* hook_address) {
  Thread* thread = own_thread(abi::hash_of(callee.id));
  if (thread == nullptr || is_of_other_version(callee)) {
    count_lost_call(thread);
    return {.token = thread != nullptr ? &current_node(*thread) : &no_node, .start = 0};
  }
  Node* caller = &current_node(*thread);
  uint64_t now = charge(*thread, *caller);
  if (is_call_site(*caller)) caller = yield_to_hooked_target(*caller, callee, hook_address);

  const char* cursor_before = thread->block_cursor.get();
  Node* node = find_callee(*caller, callee.id);
  if (node == nullptr && load(process.low_on_memory)) {
    node = find_callee(*thread->other_paths.get(), callee.id);
  }
  if (node == nullptr) node = find_or_add_path(*thread, *caller, Callee::from(callee));
  if (thread->block_cursor.get() != cursor_before) now = skip_own_time(*thread);
  if (node != nullptr) return enter_timed(*thread, *caller, *node, now);
  count_lost_call(thread);
  set_current(*thread, *thread->other_paths.get());
  return {.token = caller, .start = now};
}

// Until a forked child makes a call or ends a timed one, it needs no file.
bool exit_without_record(void* token) {
  const bool is_new_child =
      __callcap_thread_v1 == &dormant_thread && local.inherited_current != nullptr;
  if (!is_new_child || (is_node(token) && config.mode > Mode::kCounts)) return false;
  local.inherited_current = caller_in(token);
  return true;
}

}  // namespace

void count_lost_call(Thread* thread) {
  if (thread != nullptr) {
    add_unlocked(thread->lost_calls, is_recording(*thread) ? 1 : 0);
  } else if (!local.ignores_hooks && process.header != nullptr &&
             should_record(*config.control, *process.header, 0)) {
    fetch_add(process.header->lost_calls, 1);
  }
}

namespace {

[[gnu::noinline]] Entry enter_in_general(const abi::Descriptor* callee, const char* hook_address) {
  Thread& thread = *__callcap_thread_v1;
  Node& caller = current_node(thread);
  Node* node = is_attached(thread) ? find_callee(caller, callee->id) : nullptr;
  if (node == nullptr) return enter_new_path(*callee, hook_address);

  const uint32_t epoch = load(thread.epoch);
  const bool recording = is_recording(thread);
  Cell* handle = may_go_untimed(thread, *node, recording)
                     ? arm_call(thread, caller, *node, recording, epoch)
                     : nullptr;
  if (handle == nullptr) return enter_timed(thread, caller, *node, charge(thread, caller));
  count_and_move_to(thread, *node);
  return {.token = handle, .start = 0};
}

[[gnu::noinline]] void exit_in_general(void* token, const abi::Descriptor* function,
                                       uint64_t start) {
  if (!is_attached(*__callcap_thread_v1) && exit_without_record(token)) return;
  Thread* thread = own_thread();
  if (thread == nullptr) return;

  Node& current = current_node(*thread);
  const uint64_t now = charge(*thread, current);
  Node* caller = own_node(*thread, caller_in(token));
  Node* node = current.function_id == function->id ? &current : find_callee(*caller, function->id);
  // Only then was the entry timed, and on this thread's clock.
  const bool has_start = caller == token;
  if (node != nullptr && has_start && config.mode > Mode::kCounts) note_duration(*node, start, now);
  if (!has_start) start = 0;
  if (node != nullptr) tell_watchers(&Collector::leave, *thread, *caller, *node, start, now);
  set_current(*thread, *caller);
}

// The case of nearly every call in mode exact, apart so that it tests little and
// saves few registers. Its nodes have no handles, so one store moves the thread.
[[gnu::always_inline]] inline bool only_times(const Thread& thread, uint64_t stopwatch) {
  return format::stopwatch::is_running(stopwatch) && is_attached(thread) &&
         thread.handle.pointer == no_cells && timing.uses_tsc != 0 &&
         (process.header->sampled | timing.watchers) == 0;
}

[[gnu::always_inline]] inline uint64_t charge_and_move(Thread& thread, uint64_t stopwatch,
                                                       Node& from, Node& to) {
  add_unlocked(from.intervals, 1);
  const uint64_t last = load(thread.last_event);
  const uint64_t now = advance_clock(
      thread, last, format::stopwatch::reading(stopwatch, __builtin_ia32_rdtsc()), from.self_ticks);
  thread.node.set(&to);
  return now;
}

}  // namespace

extern "C" Entry callcap_enter(const abi::Descriptor* callee, const char* hook_address) {
  Thread& thread = *__callcap_thread_v1;
  const uint64_t stopwatch = load(thread.stopwatch);
  if (!only_times(thread, stopwatch)) return enter_in_general(callee, hook_address);
  Node& caller = *thread.node.get();
  Node* node = find_callee(caller, callee->id);
  if (node == nullptr ||
      (node->handles[1] | (node->flags & (format::kFlipsSwitch | format::kUnwantedPath))) != 0)
    return enter_in_general(callee, hook_address);
  add_unlocked(node->calls, 1);
  const uint64_t now = charge_and_move(thread, stopwatch, caller, *node);
  return {.token = &caller, .start = now};
}

extern "C" void callcap_exit(void* token, const abi::Descriptor* function, uint64_t start) {
  Thread& thread = *__callcap_thread_v1;
  const uint64_t stopwatch = load(thread.stopwatch);
  Node& current = *thread.node.get();
  auto* caller = static_cast<Node*>(token);
  if (only_times(thread, stopwatch) && is_node(token) && caller->thread.pointer == &thread &&
      caller->handles[1] == 0 && current.function_id == function->id &&
      (current.flags & format::kUnwantedPath) == 0) {
    const uint64_t now = charge_and_move(thread, stopwatch, current, *caller);
    note_duration(current, start, now);
  } else {
    exit_in_general(token, function, start);
  }
}

// Control is back in `function` by some way that skipped exits: unwinding, longjmp, a fiber switch.
extern "C" void callcap_resume(void* token, const abi::Descriptor* function) {
  Thread* thread = own_thread();
  if (thread == nullptr || is_of_other_version(*function)) return;
  store(thread->external_call, 0);
  Node& current = current_node(*thread);
  Node* caller = own_node(*thread, caller_in(token));
  Node* node = find_callee(*caller, function->id);
  if (node == nullptr) node = find_or_add_path(*thread, *caller, Callee::from(*function));
  if (node == nullptr) node = thread->other_paths.get();
  if (node != &current) charge(*thread, current);
  set_current(*thread, *node);
}

}  // namespace callcap::runtime
