#include "runtime/core/callers.h"

#include "common/base/hash.h"
#include "common/recording/shared/switches.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/open_frames.h"
#include "runtime/core/process.h"
#include "runtime/core/recursion.h"
#include "runtime/core/stack_room.h"
#include "runtime/core/stack_walk.h"
#include "runtime/core/tail_chains.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

// A callback proves hot this much more slowly. Once it has, nobody checks its caller.
constexpr uint64_t kCallbacksPerHeat = 32;
constexpr unsigned kFarthestAncestor = 64;
// Registers are spilled near either end of a frame.
constexpr uintptr_t kSearchedBytes = 1024;

// What a walk has found for a callback. The high half is a hash of what was current, the callee,
// its place on the stack and its return address. The low half is the distance to its caller's cell.
constinit uint64_t known_callbacks[256] = {};

uint32_t key_of(Node& node) {
  const Function* function = owner_of(node).function.get();
  return function != nullptr ? abi::key_of(function->id) : 0;
}

// Null unless the word is the address of a cell or a node in this process.
Cell* as_valid_cell(uintptr_t word) {
  const ProcessView view = own_process_view();
  Cell* cell = word % sizeof(Cell) == 0 ? view.at<Cell>(word) : nullptr;
  if (cell == nullptr) return nullptr;
  const format::CellUse* use = view.use_of(*cell);
  const Node* node = view.record_at<Node>(use != nullptr ? view.address_of(use->node.get()) : word);
  const bool is_whole =
      node != nullptr && node->record.size == sizeof(Node) &&
      (use != nullptr || (cell->flags & Cell::kInChunk) == 0) &&
      (node->parent.distance == 0
           ? node->function.distance == 0
           : view.follow(node->parent) != nullptr &&
                 view.record_at<Function>(view.address_of(node->function.get())) != nullptr);
  return is_whole ? cell : nullptr;
}

bool is_above(const Node& ancestor, const Node& node, unsigned most_steps) {
  const Node* above = &node;
  for (; most_steps > 0 && above != nullptr && above != &ancestor; --most_steps)
    above = above->parent.get();
  return above == &ancestor;
}

// A function holds on to its cell across a call that may switch stacks, in a register or in its
// frame. So may its callers, and dead calls leave theirs lying about.
class CellSearch {
 public:
  CellSearch(StackWalk& walk, Cell& current) : walk_(walk), current_(current) {}

  // Null if there is none for that function.
  Cell* find(uint32_t key) {
    best_ = nullptr;
    holds_current_token_ = false;
    for (const unsigned number : arch::kCalleeSaved)
      consider(key, walk_.registers().values[number], true);
    const uintptr_t begin = walk_.registers().stack();
    for (uintptr_t at = begin, word = 0; at < walk_.frame_end(); at += sizeof word) {
      if (at - begin == kSearchedBytes && walk_.frame_end() - at > kSearchedBytes)
        at = walk_.frame_end() - kSearchedBytes;
      if (!walk_.read(at, word)) break;
      consider(key, word, false);
    }
    if (holds_current_token_) return &current_;
    // It may have let go of it for a call that never returns, or have it from before a fork.
    Node* node = &node_of(current_);
    for (unsigned left = kFarthestAncestor; best_ == nullptr && node != nullptr && left > 0;
         --left) {
      if (key_of(*node) == key) best_ = node == &node_of(current_) ? &current_ : &as_cell(*node);
      node = node->parent.get();
    }
    return best_;
  }

 private:
  void consider(uint32_t key, uintptr_t word, bool is_in_register) {
    Cell* cell = as_valid_cell(word & ~abi::kExitNeedsThunk);
    // In a recursion many cells have the key. The token that its exit needs tells the current call.
    if (cell != nullptr && key == key_of(node_of(current_)) &&
        &target_of(node_of(*cell)) == node_of(current_).parent.get())
      holds_current_token_ = true;
    if (cell == nullptr || word != reinterpret_cast<uintptr_t>(cell) ||
        key_of(node_of(*cell)) != key)
      return;
    Node& node = node_of(*cell);
    const bool leads_here = &node == &node_of(current_) ||
                            is_above(target_of(node), node_of(current_), kFarthestAncestor);
    const int rank = (leads_here ? 1 : 0) + (is_in_register ? 2 : 0);
    // Of two, the younger node is the deeper.
    if (best_ != nullptr && (rank < rank_ || (rank == rank_ && &node < &node_of(*best_)))) return;
    best_ = cell;
    rank_ = rank;
  }

  StackWalk& walk_;
  Cell& current_;
  Cell* best_ = nullptr;
  int rank_ = 0;
  bool holds_current_token_ = false;
};

// After inlining at link time, one frame holds several functions with hooks.
Cell& cell_of_frame(StackWalk& walk, Cell& current, uint32_t entered_key = 0) {
  CellSearch search(walk, current);
  Cell* found = &current;
  const uint8_t* at = walk.code().begin;
  while (const uint32_t key = arch::next_hook(at, walk.code().end)) {
    if (Cell* cell = key != entered_key ? search.find(key) : nullptr) found = cell;
    if (key == key_of(node_of(current))) break;
  }
  // A scope or a pair that the function has open is part of it.
  Node& owner = owner_of(node_of(current));
  const bool is_same =
      &owner != &node_of(current) && &owner == &target_of(owner_of(node_of(*found)));
  // A call in a fold may have moved to a path of its own, and still holds its first cell.
  const bool has_moved = !has_fibers && is_shared_link(node_of(*found)) &&
                         have_same_function(node_of(*found), owner) && !owner.is(Node::kLink);
  return is_same || has_moved ? current : *found;
}

// Fibers that start each other would otherwise nest without end.
Cell& place_for_new_fiber(Cell& current) {
  Cell* place = &current;
  for (Node* node = &node_of(current); Node* parent = node->parent.get(); node = parent) {
    const Function* function = node->function.get();
    if (function != nullptr && function->began_fiber != 0) place = &as_cell(*parent);
  }
  return *place;
}

bool holds_inlined(const Code& code, const Arrival& arrival) {
  const auto* hook = reinterpret_cast<const uint8_t*>(arrival.hook_address);
  const uint8_t* at = code.begin;
  return hook > code.begin && hook <= code.end &&
         arch::next_hook(at, code.end) != abi::key_of(arrival.callee.id);
}

bool may_switch_stacks(const Node& node) {
  const Function* function = node.function.get();
  return function == nullptr || function->call_facts.may_switch_stacks != 0;
}

bool has_hook_of(const Code& code, const Function& function) {
  const uint8_t* at = code.begin;
  for (uint32_t key = 0; (key = arch::next_hook(at, code.end)) != 0;) {
    if (key == abi::key_of(function.id)) return true;
  }
  return false;
}

struct Finding {
  Cell* caller;  // Null if the stack does not tell.
  Origin origin = Origin::kCallback;
  bool has_missed_calls = false;  // The caller began while the process rested.
};

[[gnu::noinline]] Finding walk_to_caller(Thread& thread, Cell& current, const Arrival& arrival) {
  using End = StackWalk::End;
  const uintptr_t stack = arrival.call.stack;
  StackWalk walk;
  for (Origin origin = Origin::kHookedCode; walk.next_frame();) {
    if (walk.registers().stack() < stack) {
      if (holds_inlined(walk.code(), arrival))
        return {&cell_of_frame(walk, current, abi::key_of(arrival.callee.id)), origin};
    } else if (is_plain_body(walk.code())) {
      return {.caller = nullptr, .has_missed_calls = true};
    } else if (has_hooks(walk.code())) {
      Cell& found = cell_of_frame(walk, current);
      const Function* function = owner_of(node_of(found)).function.get();
      return {&found, origin,
              may_have_missed_calls(thread) &&
                  (function == nullptr || !has_hook_of(walk.code(), *function))};
    } else {
      origin = Origin::kCallback;
    }
  }
  if (walk.registers().stack() < stack || walk.end() == End::kUnknown) return {};
  if (walk.end() == End::kUndescribedCode && is_on_own_stack(thread, stack)) return {};
  if (walk.has_reached_own_base()) return {&as_cell(*thread.root.get())};
  return {&place_for_new_fiber(current), Origin::kNewFiber};
}

// Remembers the code that it finds, for is_from_hooked_code.
bool is_in_code_of(Function& function, const char* address) {
  if (is_in_known_code_of(function, address)) return true;
  const Code code = find_code(reinterpret_cast<const uint8_t*>(address) - 1);
  if (code.begin == nullptr || !has_hooks(code) || !has_hook_of(code, function)) return false;
  function.code_begin.set(reinterpret_cast<const char*>(code.begin));
  function.code_end.set(reinterpret_cast<const char*>(code.end));
  return true;
}

bool is_called_by(Function& caller, const Arrival& arrival) {
  // The linker may have inlined the callee, and the return address is then another function's.
  const bool may_be_inlined = caller.id != arrival.callee.id;
  return (may_be_inlined && is_in_known_code_of(caller, arrival.hook_address)) ||
         is_in_code_of(caller, arrival.call.return_address) ||
         (may_be_inlined && is_in_code_of(caller, arrival.hook_address));
}

// Saves most callbacks on new paths a walk.
bool is_called_back_for(const Thread& thread, Function& caller, const Arrival& arrival) {
  constexpr unsigned kMostFrames = 8;
  arch::Call call = arrival.call;
  uintptr_t known = call.stack - 1;  // To be readable.
  for (unsigned frames = 0; frames < kMostFrames; ++frames) {
    const SimpleFrame frame = frame_without_hooks(call.return_address);
    if (frame.size == 0) return frames != 0 && is_in_code_of(caller, call.return_address);
    const uintptr_t slot = call.stack + frame.place_of_return_address;
    if (slot / sys::kSmallestPage != known / sys::kSmallestPage &&
        !(is_on_own_stack(thread, known) && is_on_own_stack(thread, slot)))
      return false;
    call = {reinterpret_cast<const char*>(
                arch::code_address_in(*reinterpret_cast<const uintptr_t*>(slot))),
            call.stack + frame.size};
    known = slot;
  }
  return false;
}

// `left` is suspended, and must tell when it goes on.
void note_switch_from(Thread& thread, Cell& left) {
  Node& node = node_of(left);
  watch(node), watch(owner_of(node));
  const Function* function = owner_of(node).function.get();
  if (!has_fibers || function == nullptr || function->call_facts.may_switch_stacks == 0 ||
      function->call_facts.tests_every_call != 0 || exchange(has_untested_switches, true))
    return;
  flags_for_hooks |= abi::kWatched;
  for (Node* open = &node_of(current_cell(thread)); open != nullptr; open = open->parent.get())
    watch(*open);
  own_process_view().for_each_thread(leave_fast_path);
}

// Whether code without hooks lies above it, and so could end it unnoticed.
bool may_be_abandoned(const Node& caller) {
  for (const Node* node = &caller; node != nullptr; node = node->parent.get()) {
    const Function* function = node->function.get();
    if (function != nullptr && function->was_called_back != 0) return true;
  }
  return false;
}

void note_abandoned(Node& innermost, const Node& survivor) {
  Node* node = &innermost;
  while (node->parent.get() != nullptr && node->parent.get() != &survivor)
    node = node->parent.get();
  if (Function* function = node->function.get()) function->was_called_back = 1;
  if (!exchange(doubts_callbacks, true)) own_process_view().for_each_thread(leave_fast_path);
}

// A jump or an exception has ended the external calls that the innermost frames were making.
void forget_external_calls(Cell& current) {
  current.external_call = 0;
  Node* node = &node_of(current);
  for (int left = 4; left > 0 && (node = node->parent.get()) != nullptr; --left) {
    node->external_call = 0;
    if (Cell* cell = node->cell.get()) cell->external_call = 0;
  }
}

// The caller is still in the external call that has called back.
void return_to(Thread& thread, Cell& caller) {
  const uint8_t external_call = caller.external_call;
  change_path(thread, caller, true);
  caller.external_call = external_call;
}

}  // namespace

Node& owner_of(Node& node) {
  Node* owner = &node;
  while (owner->function.get() != nullptr && is_opened_by_hand(*owner->function.get()))
    owner = owner->parent.get();
  return *owner;
}

Origin find_caller(Thread& thread, const Arrival& arrival, bool may_have_switched) {
  Cell& current = current_cell(thread);
  Node& node = node_of(current);
  const uint64_t hash =
      scramble(scramble(scramble(reinterpret_cast<uintptr_t>(&node) ^ arrival.callee.id) +
                        arrival.call.stack) +
               reinterpret_cast<uintptr_t>(arrival.call.return_address));
  uint64_t& known = known_callbacks[hash % 256];
  if (!may_have_switched) {
    if (may_have_jumped_to(current, arrival.callee)) {
      return is_called_back_for(thread, *node.function.get(), arrival) ? Origin::kCallback
                                                                       : Origin::kHookedCode;
    }
    if (const uint64_t earlier = load(known); earlier >> 32U == hash >> 32U) {
      // Another path of the same hash would lead anywhere.
      const auto distance = static_cast<int32_t>(earlier);
      Cell* caller = distance != 0
                         ? as_valid_cell(reinterpret_cast<uintptr_t>(&as_cell(node) + distance))
                         : nullptr;
      if (caller != nullptr) return_to(thread, own_cell(thread, *caller));
      return Origin::kCallback;
    }
    Function* function = owner_of(node).function.get();
    // A function that recurs leaves open which of its calls it is. Counts per caller do not depend
    // on that, so a large recursion does without.
    constexpr uint32_t kPathsOfLargeRecursion = 256;
    if (function != nullptr && !has_fibers &&
        (function->reach != Function::Reach::kRecurs ||
         thread.recursive_paths >= kPathsOfLargeRecursion) &&
        is_called_back_for(thread, *function, arrival))
      return Origin::kCallback;
    if (function != nullptr
            ? is_called_by(*function, arrival)
            : &node != thread.root.get() || is_on_own_stack(thread, arrival.call.stack))
      return Origin::kHookedCode;
  }

  const Finding found = walk_to_caller(thread, current, arrival);
  if (found.has_missed_calls) {
    if (local().ignores_hooks) return Origin::kHookedCode;  // The calibration has no use for them.
    watch(node), watch(owner_of(node));                     // It may be a suspended fiber's.
    ask_stack(thread, &arrival);
    return Origin::kHookedCode;
  }
  Cell& caller = found.caller != nullptr ? own_cell(thread, *found.caller) : current;
  const bool has_moved = &node_of(caller) != &node;
  // Only a switch can get a function with hooks running again unnoticed.
  if (found.origin == Origin::kNewFiber || (has_moved && found.origin == Origin::kHookedCode))
    store(has_fibers, true);
  if (has_moved) {
    if (found.origin == Origin::kCallback) note_abandoned(node, target_of(node_of(caller)));
    return_to(thread, caller);
  } else if (found.origin == Origin::kNewFiber) {
    note_switch_from(thread, current);
  } else if (found.caller == nullptr) {
    watch(node);  // It may be a new fiber all the same.
  }
  // What a fiber has left current does not tell where its scheduler stands.
  if (found.origin == Origin::kCallback && !(has_moved && has_fibers)) {
    const auto distance = static_cast<uint32_t>(has_moved ? &caller - &as_cell(node) : 0);
    store(known, hash >> 32U << 32U | distance);
  }
  return found.origin;
}

void find_own_path(Thread& thread) {
  StackWalk walk;
  while (walk.next_frame()) {
    if (!has_hooks(walk.code())) continue;
    change_path(thread, own_cell(thread, cell_of_frame(walk, current_cell(thread))), true);
    return;
  }
}

void note_unusual_origin(Thread& thread, Node& callee, Origin origin) {
  Function& function = *callee.function.get();
  if (has_untested_switches && process.header->has_untested_switches == 0)
    process.header->has_untested_switches = 1;
  if (origin == Origin::kNewFiber && function.began_fiber == 0) function.began_fiber = 1;
  if (origin != Origin::kHookedCode && function.was_called_back == 0) function.was_called_back = 1;
  Node& caller = *callee.parent.get();
  if (has_untested_switches) watch(callee);
  if (origin == Origin::kCallback && may_be_link_of_chain(callee)) {
    callee.heat = kMayBeCallback;
  } else if ((has_untested_switches && may_switch_stacks(owner_of(caller))) ||
             (doubts_callbacks && function.was_called_back != 0 && may_be_abandoned(caller))) {
    callee.heat = 1;
  } else if (origin == Origin::kHookedCode || callee.calls % kCallbacksPerHeat == 0 ||
             !is_recording(thread)) {
    warm(callee);
  }
}

void change_path(Thread& thread, Cell& cell, bool was_suspended) {
  Cell& current = current_cell(thread);
  Node& left = node_of(current);
  if (&left != &node_of(cell)) {
    // A chain of jumps leaves its last link current too.
    if (was_suspended && (has_fibers || !left.is(Node::kMustJump)))
      note_switch_from(thread, current);
    forget_external_calls(current);
    charge(thread, target_of(left));
  }
  thread.cursor.current.set(&cell);
  // A fiber's calls were on no current path while it was suspended.
  if (!is_above(node_of(cell), left, 8)) prepare_open_block_counts(thread, thread);
}

}  // namespace callcap::runtime
