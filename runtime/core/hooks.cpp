// What the thunks call when the inline hooks cannot do the work themselves.
//
// Like all code behind a thunk, this uses general registers only and never calls libc directly.
#include "runtime/core/hooks.h"

#include "common/recording/shared/changes.h"
#include "common/recording/shared/rest.h"
#include "runtime/arch/arch.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/bursts.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/callers.h"
#include "runtime/core/carried_scopes.h"
#include "runtime/core/door.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/fork.h"
#include "runtime/core/histograms.h"
#include "runtime/core/idle.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/process.h"
#include "runtime/core/recursion.h"
#include "runtime/core/standby.h"
#include "runtime/core/tail_chains.h"
#include "runtime/core/threads.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {

// On the way in, it tells how the function was called.
struct Entry {
  uintptr_t token;
  uint64_t start;

  [[nodiscard]] arch::Call call() const {
    return arch::call_from(token, static_cast<uintptr_t>(start));
  }
};

namespace {

// A small program can afford to measure more, and would get few samples.
constexpr uint64_t kTimedCallsAmongFewHotPaths = 1000;
constexpr uint32_t kManyHotPaths = 16;
// Among so many paths, one whose function has been short everywhere else is not timed at all.
constexpr uint32_t kManyPaths = 8192;
constexpr uint8_t kCallsToProveShort = 12;

// Samples that find the thread so tell what the thunks cost.
class InThunk {
 public:
  explicit InThunk(Thread& thread) : flag_(thread.is_in_thunk) { store(flag_, 1); }
  InThunk(const InThunk&) = delete;
  InThunk& operator=(const InThunk&) = delete;
  ~InThunk() { store(flag_, 0); }

 private:
  uint8_t& flag_;
};

bool follows_tree(const ThreadState& state) {
  return state.cursor == &state.thread->cursor && is_attached(*state.thread);
}

// Null if the hooks follow no tree.
Thread* thread_for_hooks(ThreadState& state) {
  if (!is_attached(*state.thread) && !state.ignores_hooks) attach_thread();
  return follows_tree(state) ? state.thread : nullptr;
}

Entry entry_from(Cell& from, bool needs_thunk, uint64_t start = 0) {
  return {reinterpret_cast<uintptr_t>(&from) | (needs_thunk ? abi::kExitNeedsThunk : 0), start};
}

// An exit without the thunk must find the cursor, in whichever way its module looks for it.
Entry fast_exit_to(Cell& from, const abi::Descriptor& callee) {
  if (!callee.has(abi::Part::kCursorOffset)) return entry_from(from, false);
  auto& offset =
      *reinterpret_cast<intptr_t*>(const_cast<char*>(callee.find(abi::Part::kCursorOffset)));
  if (offset == 0) store(offset, state_offset);
  return entry_from(from, offset == 0);
}

// Whether its hot, short calls go untimed.
bool spares_clock(const Thread& thread) {
  return (thread.is_sampled | thread.bursts.are_needed) != 0;
}

bool has_short_calls(Node& node) {
  // A shared node has the time of all its links, and none of their calls. A long call must end in
  // the thunk, or its frames would be gone before a sample could see them.
  if (is_shared_link(node)) return 4 * uint64_t{long_calls_of(node)} < node.calls;
  Node& target = target_of(node);
  const uint64_t calls = node.calls + (&target != &node ? target.calls : 0);
  return target.is(Node::kUntimed) ||
         (target.self_ticks < calls * timing.short_call_ticks && !has_long_calls(target));
}

bool has_proved_short(Thread& thread, Node& node) {
  if (node.is(Node::kUntimed)) return true;
  if (node.calls != 0 || thread.paths < kManyPaths || is_shared_link(node) ||
      node.function.get()->short_calls < kCallsToProveShort) {
    const uint64_t enough =
        thread.untimed_paths < kManyHotPaths ? kTimedCallsAmongFewHotPaths : kCallsToProveHot;
    if (node.calls < enough || !has_short_calls(node)) return false;
    ++thread.untimed_paths;
    if (times_itself(thread)) keep_time_so_far(thread, node);
  }
  node.flags |= Node::kUntimed;
  return true;
}

// Whether this call may go without the clock and the collectors.
[[gnu::always_inline]] inline bool may_go_untimed(Thread& thread, Node& node, bool recording) {
  if (node.is(Node::kAlwaysTimed)) return false;
  const bool is_timing = config.mode > Mode::kCounts;
  // Recording may start during the call, so only a hot path is worth a rough first interval.
  if (!recording) return node.heat >= kCallsToProveHot || (!is_timing && timing.watchers == 0);
  if (timing.watchers != 0 && (node.function.get()->flags & abi::kUnwanted) == 0) return false;
  return !is_timing || (spares_clock(thread) && has_proved_short(thread, node));
}

[[gnu::always_inline]] inline void count_and_move_to(Thread& thread, Node& node) {
  prepare_change(thread, node);
  add_unlocked(node.calls, is_recording(thread) ? 1 : 0);
  set_current(thread, node);
}

[[gnu::noinline]] uint64_t do_extra_work(Thread& thread, Node& caller, Node& node, uint64_t now) {
  const uint16_t flags = node.function.get()->flags;
  if ((flags & (abi::kStartsHere | abi::kStopsHere)) != 0) {
    change_process(*config.control, own_process_view(),
                   {.action = (flags & abi::kStartsHere) != 0 ? Action::kStart : Action::kStop});
    store(thread.cursor.at_start.distance, 0);
    tell_watchers(&Collector::restart, thread);
    now = skip_own_time(thread);
  }
  for_each_collector(
      &Collector::enter, [&](auto enter) { now = enter(thread, caller, target_of(node), now); },
      timing.watchers);
  return now;
}

// `now` is the thread's stopwatch, already charged to the caller.
[[gnu::always_inline]] inline Entry enter_timed(Thread& thread, Cell& from, Node& caller,
                                                Node& node, uint64_t now) {
  if (timing.watchers != 0 || node.is(Node::kAlwaysTimed)) [[unlikely]] {
    now = do_extra_work(thread, caller, node, now);
  }
  if (times_itself(thread) && is_recording(thread)) note_timed_entry(thread, now);
  count_and_move_to(thread, node);
  return entry_from(from, true, now);
}

[[gnu::always_inline]] inline void enter_untimed(Thread& thread, Cell& from, Node& node,
                                                 bool recording, uint32_t stamp) {
  prepare_change(thread, node);
  const bool arms = wants_cell(node) && !is_in_burst(thread);
  if (Cell* cell = arms ? arm_call(thread, from, node, recording, stamp) : nullptr) {
    count_in(*cell);
    thread.cursor.current.set(has_line_table(node) ? &as_cell(node) : cell);
    return;
  }
  if (recording && !node.is(Node::kUntimedInThunk)) node.flags |= Node::kUntimedInThunk;
  count_and_move_to(thread, node);
}

bool is_call_site(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr && (function->flags & abi::kCallSite) != 0;
}

// To keep the time for a new path out of the program's takes two readings of the clock, which cost
// as much as the path. Where the call needs none, the usual time stands in for most.
bool may_estimate_growth(const Thread& thread, const abi::Descriptor& callee) {
  constexpr uint32_t kPathsPerMeasurement = 16;
  constexpr ptrdiff_t kRoomForUsualPath = 1024;
  if (thread.paths < kManyPaths || thread.paths % kPathsPerMeasurement == 0 ||
      !spares_clock(thread) || timing.watchers != 0 || !is_recording(thread))
    return false;
  // A new block takes far longer.
  if (thread.room.end.get() - thread.room.cursor.get() < kRoomForUsualPath) return false;
  const Function* function = find_function(callee.id);
  return function != nullptr && function->short_calls >= kCallsToProveShort &&
         (function->flags & (abi::kStartsHere | abi::kStopsHere | abi::kTimed)) == 0;
}

[[gnu::noinline]] Entry enter_new_path(const ThreadState& state, Cell* from, const Arrival& arrival,
                                       Origin origin) {
  const abi::Descriptor& callee = arrival.callee;
  Thread& thread = *state.thread;
  Node* caller = &target_of(node_of(*from));
  const bool estimates = may_estimate_growth(thread, callee);
  uint64_t now = estimates ? 0 : charge(thread, *caller);
  if (state.open_pairs != nullptr && is_call_site(*caller)) {
    from = &as_cell(yield_to_hooked_target(node_of(*from), callee, arrival.hook_address));
    caller = &target_of(node_of(*from));
  }
  const char* room_before = thread.room.cursor.get();
  Node* node =
      find_or_add_path(thread, *caller, {.id = callee.id, .from = from, .descriptor = &callee});
  if (thread.room.cursor.get() != room_before) {
    estimates ? skip_usual_growth(thread) : void(now = skip_growth(thread, now));
  }
  if (node == nullptr) {
    count_lost_call(&thread);
    if (estimates) now = charge(thread, *caller);
    set_current(thread, *thread.other_paths.get());
    return entry_from(*from, true, now);
  }
  note_origin(thread, *node, origin);
  const bool recording = is_recording(thread);
  if (!may_go_untimed(thread, *node, recording))
    return enter_timed(thread, *from, *caller, *node, estimates ? charge(thread, *caller) : now);
  enter_untimed(thread, *from, *node, recording, thread.seen_stamp);
  return fast_exit_to(*from, callee);
}

// False if the hooks follow a tree now.
[[gnu::noinline]] bool enter_without_tree(ThreadState& state, const abi::Descriptor& callee,
                                          Entry& entry) {
  const auto is_idle = [] {
    return process.header != nullptr ? process.header->mode == Mode::kNever
                                     : cannot_start_process();
  };
  state.first_function = abi::hash_of(callee.id);
  if (!is_idle() && thread_for_hooks(state) != nullptr) return false;
  if (is_idle() && !state.ignores_hooks) {
    entry = fast_exit_to(*go_idle(callee).current.get(), callee);
    return true;
  }
  count_lost_call(nullptr);
  entry = entry_from(no_path.start, true);
  return true;
}

// Until a forked child makes a call or ends a timed one, it needs no file.
bool exit_without_record(ThreadState& state, Cell& back, bool is_timed) {
  if (state.cursor != &newborn_cursor || (is_timed && config.mode > Mode::kCounts)) return false;
  newborn_cursor.current.set(&back);
  return true;
}

// The call that is ending, unless frames below it were abandoned or a pair in it was left open.
[[gnu::noinline]] Node* find_call_from(Thread& thread, const Node& caller, Node& current) {
  if (current.parent.get() == thread.other_paths.get()) return &current;
  Node* node = &current;
  while (node != nullptr && node->parent.get() != &caller) node = node->parent.get();
  return node;
}

[[gnu::always_inline]] inline void note_timed_call(Thread& thread, Node& call, uint64_t start,
                                                   uint64_t now) {
  Node& node = target_of(call);
  note_duration(thread, node, start, now);
  const int64_t ticks = format::stopwatch::ticks_between(start, now);
  const bool is_short = static_cast<uint64_t>(ticks) < timing.short_call_ticks;
  if (ticks >= 0 && (!is_short || node.is(Node::kAlwaysTimed) || node.values.distance != 0))
    count_duration(thread, call, static_cast<uint64_t>(ticks));
  Function* function = is_adaptive(thread) ? node.function.get() : nullptr;
  if (function == nullptr) return;
  const bool is_long =
      static_cast<uint64_t>(ticks) >= kShortCallsInLongOne * timing.short_call_ticks;
  if (is_long && is_shared_link(call)) ++long_calls_of(call);
  // A path whose time is nearly all its callees' would not stay timed either.
  const bool speaks_for_function =
      is_short || (!is_long && node.self_ticks < node.calls * timing.short_call_ticks);
  // Threads share the function, so it is written only when it changes.
  if (speaks_for_function ? function->short_calls < kCallsToProveShort : function->short_calls != 0)
    function->short_calls = speaks_for_function ? function->short_calls + 1 : 0;
}

}  // namespace

void count_lost_call(Thread* thread) {
  if (thread != nullptr) {
    add_unlocked(thread->lost_calls, is_recording(*thread) ? 1 : 0);
  } else if (!local().ignores_hooks && process.header != nullptr &&
             should_record(*config.control, *process.header, 0)) {
    fetch_add(process.header->lost_calls, 1);
  }
}

namespace {

[[gnu::always_inline]] inline Cursor* enter_path(const abi::Descriptor* callee,
                                                 const char* hook_address, Entry* entry, Cell* from,
                                                 Origin& origin) {
  ThreadState& state = local();
  if (!follows_tree(state) && enter_without_tree(state, *callee, *entry)) [[unlikely]] {
    return state.cursor;
  }
  Thread& thread = *state.thread;
  const InThunk in_thunk(thread);
  const uint32_t stamp = catch_up(thread);
  const Arrival arrival{*callee, hook_address, entry->call()};
  const bool is_caller_known = from != nullptr && !follows_scopes(state);
  if (!is_caller_known) from = &current_cell(thread);
  Node* node = find_callee(target_of(node_of(*from)), callee->id);
  if (node == nullptr || node->heat < kCallsToProveHot || doubts_paths(state)) {
    const bool is_elsewhere = has_untested_switches && may_have_switched(state, arrival.call.stack);
    origin = asks_stack(*from) || (!is_elsewhere && is_from_hooked_code(node_of(*from), arrival))
                 ? Origin::kHookedCode
                 : find_caller(thread, arrival, is_elsewhere);
    if (follows_scopes(state)) follow_carried_scopes(thread);
    if (Cell* found = &current_cell(thread); found != from && !is_caller_known) {
      from = found;
      node = find_callee(target_of(node_of(*from)), callee->id);
    }
    if (node == nullptr) {
      *entry = enter_new_path(state, from, arrival, origin);
      return &thread.cursor;
    }
    note_origin(thread, *node, origin);
  }
  Node& caller = target_of(node_of(*from));
  const bool recording = is_recording(thread);
  if (may_go_untimed(thread, *node, recording)) {
    enter_untimed(thread, *from, *node, recording, stamp);
    *entry = fast_exit_to(*from, *callee);
  } else {
    *entry = enter_timed(thread, *from, caller, *node, charge(thread, caller));
  }
  return &thread.cursor;
}

[[gnu::noinline]] Cursor* enter_in_general(const abi::Descriptor* callee, const char* hook_address,
                                           Entry* entry, Cell* known_caller) {
  const auto* frame = reinterpret_cast<const void*>(static_cast<uintptr_t>(entry->start));
  Origin origin = Origin::kHookedCode;
  Cursor* cursor = enter_path(callee, hook_address, entry, known_caller, origin);
  const ThreadState& state = local();
  if (cursor == &state.thread->cursor) {
    if (state.thread->bursts.is_due != 0) begin_burst(*state.thread);
    if (is_in_burst(*state.thread)) entry->token |= abi::kExitNeedsThunk;
  }
  if (cursor == &state.thread->cursor && state.thread->has_folds != 0) {
    if (node_of(*cursor->current.get()).heat == kCallsToProveHot)
      walk_stack_if_awaited(*state.thread, entry->token);
    sample_stack_if_due(*state.thread, &entry->token);
  }
  const Cell& from = *reinterpret_cast<Cell*>(entry->token & ~abi::kExitNeedsThunk);
  if ((origin == Origin::kCallback && node_of(*cursor->current.get()).heat == kMayBeCallback) ||
      (cursor == &state.thread->cursor && asks_stack(from) &&
       (cursor->current.get()->flags & Node::kMustJump) != 0)) {
    // Its caller does not expect it to leave another path current, so it may never jump.
    entry->token |= abi::kExitNeedsThunk;
    entry->start |= abi::kMayStay;
  } else if ((cursor->current.get()->flags & Node::kMustJump) != 0 &&
             (entry->token & abi::kExitNeedsThunk) != 0 && may_stay(frame)) {
    entry->start |= abi::kMayStay;
  }
  if (!callee->has(abi::Part::kLineTable)) [[likely]] {
    return cursor;
  }
  // The function will take what is current for its node.
  if (follows_tree(state)) {
    Node& node = node_of(*cursor->current.get());
    if (node.function.get() != nullptr) {
      prepare_block_counts(*state.thread, node);
      return cursor;
    }
  }
  return (entry->token & abi::kExitNeedsThunk) != 0 ? &cursor_with_spare_counters() : cursor;
}

// The function stays current, as its callee's caller. How long it took will never be known.
[[gnu::noinline]] void exit_by_jump(Cell& back, uint64_t start) {
  ThreadState& state = local();
  if (!follows_tree(state)) return;
  Thread& thread = *state.thread;
  Node& call = node_of(current_cell(thread));
  const uint64_t now = charge(thread, target_of(call));
  tell_watchers(&Collector::jump, thread, *call.parent.get(), target_of(call), start, now);
  // Without paths, its caller may not expect a jump.
  if (&call == thread.other_paths.get() || call.parent.get() == thread.other_paths.get())
    thread.cursor.current.set(&back);
}

// An exception leaves a function this way even if its entry was not timed.
[[gnu::noinline]] void exit_in_general(uintptr_t token, uint64_t start) {
  if ((token & abi::kExitByJump) != 0) {
    exit_by_jump(*reinterpret_cast<Cell*>(token - abi::kExitByJump), start);
    return;
  }
  start &= ~uint64_t{abi::kMayStay};
  ThreadState& state = local();
  Cell& given = *reinterpret_cast<Cell*>(token & ~abi::kExitNeedsThunk);
  const bool is_timed = (token & abi::kExitNeedsThunk) != 0;
  if (!follows_tree(state)) [[unlikely]] {
    const bool is_idle = process.header != nullptr && process.header->mode == Mode::kNever;
    if (is_idle || exit_without_record(state, given, is_timed) ||
        thread_for_hooks(state) == nullptr)
      return;
  }
  Thread& thread = *state.thread;
  const InThunk in_thunk(thread);
  if (is_timed && has_untested_switches &&
      may_have_switched(state, reinterpret_cast<uintptr_t>(__builtin_frame_address(0))))
    find_own_path(thread);
  Cell& current = current_cell(thread);
  current.external_call = 0;
  if (!is_timed) {
    thread.cursor.current.set(&given);
    return;
  }
  Node* call = &node_of(current);
  const uint64_t now = charge(thread, target_of(*call));
  Cell& back = own_cell(thread, given);
  Node& caller = target_of(node_of(back));
  if (call->parent.get() != &caller) call = find_call_from(thread, caller, *call);
  // In another tree, the entry was timed by another stopwatch.
  if (call != nullptr && &back == &given && start != 0 && config.mode > Mode::kCounts)
    note_timed_call(thread, *call, start, now);
  if (call != nullptr && timing.watchers != 0)
    tell_watchers(&Collector::leave, thread, caller, target_of(*call), start, now);
  sample_stack_if_due(thread, nullptr);
  // Another tree's cell cannot be made to ask the stack, but a stand-in does so too.
  thread.cursor.current.set(&back != &given && asks_stack(given) ? &no_path.start : &back);
  if (follows_scopes(state)) follow_carried_scopes(thread);
}

// In a burst, the time of `work` is in no interval.
template <class Work>
[[gnu::always_inline]] inline void between_intervals(Work work) {
  const ThreadState& state = local();
  const auto bursts = [&] { return is_in_burst(*state.thread) && follows_tree(state); };
  if (bursts()) end_interval(*state.thread);
  work();
  if (bursts()) begin_interval(*state.thread);
}

Cursor* enter_tree(const abi::Descriptor* callee, const char* hook_address, Entry* entry,
                   Cell* known_caller = nullptr) {
  Cursor* cursor = nullptr;
  between_intervals([&] { cursor = enter_in_general(callee, hook_address, entry, known_caller); });
  return cursor;
}

// A hook may run before the runtime's constructor, and only that tells whether this is standby.
[[gnu::noinline]] void set_up_early() {
  call_into_libc([](void* /*unused*/) {
    const BlockedSignals blocked;
    const ProcessLock lock(blocked);
    const IgnoredHooks ignored;
    start_process();
  });
}

Cursor* enter_while_resting(Cursor& cursor, uint32_t stamp, const abi::Descriptor& callee,
                            Entry& entry) {
  entry = fast_exit_to(go_idle_for_now(cursor, stamp, callee), callee);
  return &cursor;
}

// Each stamp is read before what it stands for.
[[gnu::noinline]] Cursor* enter_among_plain_bodies(const abi::Descriptor* callee,
                                                   const char* hook_address, Entry* entry) {
  ThreadState& state = local();
  remember_descriptor(*callee);
  Cursor& unasked = door.slots[own_idle_row()].cursor;
  const uint32_t unasked_stamp = load(unasked.stamp);
  const Visit visit;
  if (!is_admitted()) return enter_while_resting(unasked, unasked_stamp, *callee, *entry);
  state.first_function = abi::hash_of(callee->id);
  // A signal handler may have got it its record while it was going idle.
  if (state.cursor == &unasked && is_attached(*state.thread) && config.mode != Mode::kNever)
    set_cursor(&state.thread->cursor);
  if (Thread* thread = thread_for_hooks(state)) {
    if (config.stage == Stage::kOwnRecording) leave_unwanted_window();
    const uint32_t stamp = load(thread->cursor.stamp);
    if (is_resting(load(process.header->rest)))
      return enter_while_resting(thread->cursor, stamp, *callee, *entry);
    return enter_tree(callee, hook_address, entry,
                      find_caller_if_in_doubt(*thread, {*callee, hook_address, entry->call()}));
  }
  return enter_tree(callee, hook_address, entry);
}

Cursor* enter(const abi::Descriptor* callee, const char* hook_address, Entry* entry) {
  if (config.control == nullptr && !local().ignores_hooks) [[unlikely]] {
    set_up_early();
  }
  if (config.has_plain_bodies && !local().ignores_hooks)
    return enter_among_plain_bodies(callee, hook_address, entry);
  if (process.header != nullptr && process.header->window != 0 && !local().ignores_hooks)
      [[unlikely]] {
    leave_unwanted_window();
  }
  return enter_tree(callee, hook_address, entry);
}

// Returns whether there is nothing more to do.
bool exit_among_plain_bodies(uintptr_t token) {
  if (!is_admitted()) return true;
  ThreadState& state = local();
  Cell& given = *reinterpret_cast<Cell*>(token & ~(abi::kExitNeedsThunk | abi::kExitByJump));
  if (!follows_tree(state)) return is_stand_in(given);
  Thread& thread = *state.thread;
  if (!may_have_missed_calls(thread)) return false;
  const bool rests = is_resting(load(process.header->rest));
  if (is_stand_in(given)) {
    if ((token & abi::kExitByJump) != 0) return true;
    if (rests) {
      thread.cursor.current.set(&given);
      return true;
    }
    ask_stack(thread, nullptr);
    leave_innermost_frame(thread);
    return true;
  }
  rests ? void(ask_stack(thread, nullptr)) : ask_stack_if_in_doubt(thread);
  return false;
}

// Null if the cell that the function has will do.
Cell* resume_among_plain_bodies(Cell& given) {
  ThreadState& state = local();
  Thread* thread = is_admitted() ? thread_for_hooks(state) : nullptr;
  if (thread == nullptr || is_resting(load(process.header->rest))) return &given;
  if (!is_stand_in(given)) {
    state.seen_wakings = wakings_in(load(process.header->rest));
    if (is_stand_in(*thread->cursor.current.get())) thread->cursor.current.set(&given);
    return nullptr;
  }
  if (!may_have_missed_calls(*thread)) return nullptr;
  Node* own = ask_stack(*thread, nullptr);
  return own != nullptr ? &as_cell(*own) : &given;
}

// The case of nearly every call in mode exact, in a thread without folds.
[[gnu::always_inline]] inline Thread* thread_if_it_only_times() {
  if (arch::kThunksTimeCalls || state_offset == 0) return nullptr;
  const ThreadState& state = local();
  return state.cursor->stamp == state.cursor->timing_stamp && is_attached(*state.thread)
             ? state.thread
             : nullptr;
}

[[gnu::always_inline]] inline bool is_own_node(const Thread& thread, const Node& node) {
  return (node.flags & Cell::kInChunk) == 0 && is_own(thread, node);
}

[[gnu::always_inline]] inline uint64_t charge_by_counter(Thread& thread, uint64_t stopwatch,
                                                         Node& node) {
  const uint64_t last = load(thread.last_event);
  return advance_clock(thread, last, format::stopwatch::reading(stopwatch, arch::read_counter()),
                       node.self_ticks);
}

}  // namespace

extern "C" Cursor* callcap_enter(const abi::Descriptor* callee, const char* hook_address,
                                 Entry* entry) {
  Thread* thread = thread_if_it_only_times();
  auto* from =
      thread != nullptr ? reinterpret_cast<Node*>(thread->cursor.current.pointer) : nullptr;
  if (from == nullptr || !is_own_node(*thread, *from) || callee->has(abi::Part::kLineTable))
    return enter(callee, hook_address, entry);
  Node& caller = target_of(*from);
  Node* node = find_callee(caller, callee->id);
  const uint64_t stopwatch = load(thread->stopwatch);
  if (node == nullptr || node->heat < kCallsToProveHot ||
      (node->flags & (Node::kAlwaysTimed | Node::kMustJump)) != 0 || node->phase != thread->phase ||
      caller.phase != thread->phase || !format::stopwatch::is_running(stopwatch))
    return enter(callee, hook_address, entry);
  add_unlocked(node->calls, 1);
  *entry = entry_from(as_cell(*from), true, charge_by_counter(*thread, stopwatch, caller));
  set_current(*thread, *node);
  return &thread->cursor;
}

extern "C" void callcap_exit(uintptr_t token, uint64_t start) {
  Thread* thread = thread_if_it_only_times();
  if (thread != nullptr && (token & abi::kExitNeedsThunk) != 0) {
    Node& back = *reinterpret_cast<Node*>(token - abi::kExitNeedsThunk);
    Node& call = *reinterpret_cast<Node*>(thread->cursor.current.pointer);
    const uint64_t stopwatch = load(thread->stopwatch);
    Node* target = (call.flags & Cell::kInChunk) == 0 ? &target_of(call) : nullptr;
    if (target != nullptr && is_own_node(*thread, back) && call.parent.get() == &target_of(back) &&
        target->phase == thread->phase && format::stopwatch::is_running(stopwatch)) {
      call.external_call = 0;
      note_duration(*thread, *target, start, charge_by_counter(*thread, stopwatch, *target));
      set_current(*thread, back);
      return;
    }
  }
  const Visit visit(Visit::kOpensNothing);
  if (config.has_plain_bodies && !local().ignores_hooks && exit_among_plain_bodies(token)) return;
  between_intervals([&] { exit_in_general(token, start); });
}

// Control is back in a function, perhaps by a way that skipped exits: unwinding, longjmp, a fiber
// switch. Returns the cell that the function should use from now on.
extern "C" Cell* callcap_resume(uintptr_t cell_and_how) {
  auto* cell =
      reinterpret_cast<Cell*>(cell_and_how & ~(abi::kResumeAlways | abi::kResumeAfterJump));
  const bool has_jumped = (cell_and_how & abi::kResumeAfterJump) != 0;
  const Cursor& cursor = *local().cursor;
  // A forked child needs no file for this.
  if (cursor.current.get() == reinterpret_cast<Cell*>(cell_and_how)) return cell;
  if (has_jumped) Visit::end_abandoned();
  const Visit visit;
  if (Cell* found = config.has_plain_bodies ? resume_among_plain_bodies(*cell) : nullptr)
    return found;
  const bool is_idle = process.header != nullptr && process.header->mode == Mode::kNever;
  Thread* thread = is_idle ? nullptr : thread_for_hooks(local());
  if (thread == nullptr) return cell;
  const InThunk in_thunk(*thread);
  Cell* own = &own_cell(*thread, *cell);
  own->external_call = 0;
  if (have_same_function(node_of(*own), node_of(*cell))) cell = own;
  if (has_jumped) {
    while (is_call_site(node_of(*own))) cell = own = &as_cell(*node_of(*own).parent.get());
  } else if (Node& current = node_of(current_cell(*thread));
             &current != &owner_of(current) && &owner_of(current) == &target_of(node_of(*own))) {
    return cell;  // Code without hooks has opened a scope or a pair in this function.
  }
  change_path(*thread, *own, !has_jumped);
  may_have_switched(local(), reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  return cell;
}

}  // namespace callcap::runtime
