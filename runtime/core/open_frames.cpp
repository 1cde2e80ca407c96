#include "runtime/core/open_frames.h"

#include "common/base/hash.h"
#include "common/recording/shared/rest.h"
#include "runtime/base/on_demand.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/callers.h"
#include "runtime/core/mapping.h"
#include "runtime/core/old_windows.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/open_scopes.h"
#include "runtime/core/own_nodes.h"
#include "runtime/core/stack_walk.h"
#include "runtime/core/timing.h"
#include "runtime/core/workspace.h"

namespace callcap::runtime {

struct OpenFrame {
  const abi::Descriptor* function;
  Code code;  // Empty if it has left by a jump.
  uintptr_t begin;
  uintptr_t end;
  const char* return_address;
  const abi::Descriptor* called_as;  // What the instruction before that address calls, if known.
  bool has_hooks;
  Node* node;
  Node* position;  // With the scopes that it has open.
};

struct OpenFrames {
  format::Record record;
  uint32_t capacity;
  uint32_t count;
  uint32_t innermost;       // Those before it have returned.
  uint32_t callbacks[128];  // Hashes of arrivals whose caller a walk has found to be a frame's.

  OpenFrame* frames() { return reinterpret_cast<OpenFrame*>(this + 1); }
  OpenFrame* top() { return innermost < count ? frames() + innermost : nullptr; }
};

namespace {

// Each is a key, and the low half of its descriptor's address.
struct Descriptors {
  static constexpr uint32_t kCount = 16384;
  static constexpr uint32_t kTries = 8;
  uint64_t entries[kCount];

  uint64_t& place_for(uint32_t key) {
    for (uint32_t step = 0; step < kTries; ++step) {
      uint64_t& entry = entries[(key / 2 + step) % kCount];
      if (const uint64_t seen = load(entry); seen == 0 || seen >> 32U == key) return entry;
    }
    return entries[key / 2 % kCount];
  }
};
constinit OnDemand<Descriptors> descriptors;

const abi::Descriptor* descriptor_of_plain(const Code& code) {
  const uint8_t* body =
      code.begin != nullptr ? arch::hooked_body_of(code.begin, code.end) : nullptr;
  if (body == nullptr || find_code(body).begin != body) return nullptr;
  int32_t distance = 0;
  text::copy(reinterpret_cast<char*>(&distance), reinterpret_cast<const char*>(body) - 4, 4);
  return reinterpret_cast<const abi::Descriptor*>(body + distance);
}

// Its library may have been loaded anew at another address.
const abi::Descriptor* descriptor_of_hooked(const Code& code, StackReader& memory) {
  const uint8_t* at = code.begin;
  if (descriptors.get() == nullptr || !has_hooks(code)) return nullptr;
  const uint32_t key = arch::next_hook(at, code.end);
  const uint64_t entry = load(descriptors.get()->place_for(key));
  const auto begin = reinterpret_cast<uintptr_t>(code.begin);
  const uintptr_t address = begin + static_cast<int32_t>(static_cast<uint32_t>(entry - begin));
  const auto* descriptor = reinterpret_cast<const abi::Descriptor*>(address);
  uintptr_t word = 0;
  return entry >> 32U == key && memory.read(address / sizeof word * sizeof word, word) &&
                 abi::key_of(descriptor->id) == key
             ? descriptor
             : nullptr;
}

const abi::Descriptor* called_before(const char* return_address) {
  const auto* address = reinterpret_cast<const uint8_t*>(return_address);
  const Code caller = address != nullptr ? find_code(address - 1) : Code{};
  if (caller.begin == nullptr || address - caller.begin < arch::kSizeOfDirectCall) return nullptr;
  const uint8_t* target = arch::direct_callee_before(address);
  const Code code = target != nullptr ? find_code(target) : Code{};
  return code.begin == target ? descriptor_of_plain(code) : nullptr;
}

// Null if there is no memory for it.
OpenFrame* append_frame(Thread& thread, OpenFrames*& open) {
  if (open == nullptr || open->count == open->capacity) {
    const uint32_t capacity = open != nullptr ? 4 * open->capacity : 16;
    auto* larger = allocate_scratch<OpenFrames>(thread, capacity * sizeof(OpenFrame));
    if (larger == nullptr) return nullptr;
    larger->capacity = capacity;
    larger->count = open != nullptr ? open->count : 0;
    if (open != nullptr)
      text::copy(reinterpret_cast<char*>(larger->frames()), reinterpret_cast<char*>(open->frames()),
                 open->count * sizeof(OpenFrame));
    open = larger;
  }
  return open->frames() + open->count++;
}

class FrameList {
 public:
  FrameList(Thread& thread, OpenFrames*& open) : thread_(thread), open_(open) {
    if (open_ != nullptr) open_->count = open_->innermost = 0;
  }

  // For every frame, also one of unknown code or of the call that is arriving.
  void add(const abi::Descriptor* function, bool is_open, const Code& code, uintptr_t begin,
           uintptr_t end, const char* return_address) {
    const abi::Descriptor* called = called_before(return_address);
    if (function != nullptr && is_open) append(function, code, begin, end, return_address, called);
    if (called != nullptr && (function == nullptr || called->id != function->id))
      append(called, {}, end, end, return_address, called);
  }

 private:
  void append(const abi::Descriptor* function, const Code& code, uintptr_t begin, uintptr_t end,
              const char* return_address, const abi::Descriptor* called) {
    OpenFrame* frame = append_frame(thread_, open_);
    if (frame == nullptr) return;
    frame->function = function;
    frame->code = code;
    frame->begin = begin;
    frame->end = end;
    frame->return_address = return_address;
    frame->called_as = called;
    frame->has_hooks = code.begin != nullptr && !is_plain_body(code);
  }

  Thread& thread_;
  OpenFrames*& open_;
};

// Returns whether the innermost frame's hooks can be relied on from here.
[[gnu::noinline]] bool list_frames(Thread& thread, OpenFrames*& open, const Arrival* arrival) {
  FrameList list(thread, open);
  uintptr_t lowest = arrival != nullptr ? arrival->call.stack : 0;
  if (arrival != nullptr)
    list.add(&arrival->callee, false, {}, 0, lowest, arrival->call.return_address);
  bool is_in_handler = false;
  for (StackWalk walk(StackWalk::kWholeStack);; lowest = 0) {
    while (walk.next_frame()) {
      if (walk.registers().stack() < lowest) continue;
      const abi::Descriptor* function = descriptor_of_plain(walk.code());
      if (function == nullptr) function = descriptor_of_hooked(walk.code(), walk);
      list.add(function, true, walk.code(), walk.registers().stack(), walk.frame_end(),
               walk.end() == StackWalk::End::kNotYet ? walk.return_address() : nullptr);
    }
    const bool has_any = open != nullptr && open->count != 0;
    if (!walk.pass_signal_frame()) {
      if (!walk.has_reached_own_base()) keep_addresses_of_windows();
      return !is_in_handler && (has_any || walk.end() == StackWalk::End::kBaseOfStack);
    }
    // What it has interrupted may be on either side of its hooks.
    is_in_handler |= !has_any;
  }
}

// Returns the innermost of those that began above `stack_address`.
Node& reopen_scopes(Thread& thread, Node& owner, uintptr_t stack_address, uint32_t& next) {
  const OpenScopes* open = local().open_scopes;
  Node* node = &owner;
  for (; open != nullptr && next < smaller(open->count, OpenScopes::kCapacity); ++next) {
    const OpenScope& scope = open->scopes[next];
    if (scope.stack_address < stack_address && !scope.is_carried) break;
    Node* inner = find_scope(thread, target_of(*node), scope.name);
    OpenPairs* pairs = own_open_pairs();
    if (inner == nullptr || pairs == nullptr || !pairs->make_room()) continue;
    (*pairs)[pairs->count++] = {.caller_address = &kScopeMarker,
                                .stack_address = scope.stack_address,
                                .caller = node,
                                .node = inner,
                                .start = load(thread.last_event),
                                .counts = true,
                                .is_carried = scope.is_carried,
                                .phase = 0};
    if (scope.is_carried) note_carried_scope(thread, *inner);
    node = inner;
  }
  return *node;
}

void find_nodes(Thread& thread, OpenFrames& open) {
  Node* node = thread.root.get();
  uint32_t next_scope = 0;
  for (uint32_t index = open.count; index-- > 0;) {
    OpenFrame& frame = open.frames()[index];
    frame.node = find_or_add_path(thread, target_of(*node),
                                  {.id = frame.function->id, .descriptor = frame.function});
    if (frame.node == nullptr) frame.node = thread.other_paths.get();
    // A scope's address is that of the runtime's frame, just below its function's.
    constexpr uintptr_t kRuntimesFrame = 2 * sizeof(void*) + 15;
    node = frame.position =
        frame.has_hooks
            ? &reopen_scopes(thread, *frame.node, frame.begin - kRuntimesFrame, next_scope)
            : frame.node;
  }
}

// It shows the sampler that node, and lets no call take the fast path.
Cell& cell_that_asks_stack(Thread& thread, Node& node) {
  for (Cell* cell = node.cell.get(); cell != nullptr; cell = format::use_of(*cell).older.get()) {
    if ((cell->flags & Cell::kAsksStack) != 0) return *cell;
  }
  auto* chunk =
      allocate<format::CellChunk>(thread, Need::kEssential, sizeof(Cell) + sizeof(format::CellUse));
  if (chunk == nullptr) return no_path.start;
  chunk->cell_count = 1;
  Cell& cell = *chunk->cells();
  cell.flags = Cell::kInChunk | Cell::kAsksStack;
  point_at_row(cell, empty_row());
  chunk->uses()->node.set(&node);
  chunk->uses()->older.set(node.cell.get());
  publish(*chunk);
  node.cell.set(&cell);
  return cell;
}

void move_to(Thread& thread, const OpenFrame* frame, bool is_reliable) {
  Node& node = frame != nullptr ? *frame->position : *thread.root.get();
  thread.cursor.current.set(is_reliable && (frame == nullptr || frame->has_hooks)
                                ? &as_cell(node)
                                : &cell_that_asks_stack(thread, node));
}

uint32_t hash_of(const Arrival& arrival, const OpenFrame& frame) {
  return static_cast<uint32_t>(scramble(
      scramble(arrival.call.stack + reinterpret_cast<uintptr_t>(arrival.call.return_address)) +
      frame.end + reinterpret_cast<uintptr_t>(frame.position)));
}

// Null if it takes a walk to tell.
const OpenFrame* find_calling_frame(OpenFrames& open, const Arrival& arrival) {
  constexpr uintptr_t kMostPushed = 4096;
  const uintptr_t stack = arrival.call.stack;
  const auto* from = reinterpret_cast<const uint8_t*>(arrival.call.return_address);
  for (const OpenFrame* frame = nullptr; (frame = open.top()) != nullptr; ++open.innermost) {
    const bool has_jumped =
        stack == frame->end && arrival.call.return_address == frame->return_address &&
        frame->called_as != nullptr && frame->called_as->id != arrival.callee.id;
    if (has_jumped) return frame;
    if (stack >= frame->end) continue;
    const uint32_t hash = hash_of(arrival, *frame);
    return (from > frame->code.begin && from <= frame->code.end &&
            stack + kMostPushed > frame->begin) ||
                   open.callbacks[hash % 128] == hash
               ? frame
               : nullptr;
  }
  return nullptr;
}

OpenFrames* open_frames_of(Thread& thread) {
  auto* workspace = reinterpret_cast<Workspace*>(thread.workspace.get());
  return workspace != nullptr ? workspace->open_frames : nullptr;
}

bool has_woken(const Thread& thread) {
  return wakings_in(load(thread.process.get()->rest)) != local().seen_wakings;
}

bool is_in_doubt(Thread& thread) {
  Cell& current = *thread.cursor.current.get();
  return may_have_missed_calls(thread) && !is_resting(load(thread.process.get()->rest)) &&
         !local().ignores_hooks &&
         (has_woken(thread) || is_stand_in(current) || asks_stack(current));
}

}  // namespace

void remember_descriptor(const abi::Descriptor& descriptor) {
  Descriptors* known = descriptors.make();
  if (known == nullptr) return;
  const uint32_t key = abi::key_of(descriptor.id);
  const uint64_t entry =
      uint64_t{key} << 32U | static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&descriptor));
  if (uint64_t& place = known->place_for(key); load(place) != entry) store(place, entry);
}

bool is_stand_in(Cell& cell) { return format::kind_of(node_of(cell).record) != Node::kKind; }

bool is_plain_body(const Code& code) {
  return arch::hooked_body_of(code.begin, code.end) != nullptr;
}

bool may_have_missed_calls(const Thread& thread) {
  const uint64_t rest = load(thread.process.get()->rest);
  return is_resting(rest) || wakings_in(rest) != 0;
}

void ask_stack_if_in_doubt(Thread& thread) {
  if (is_in_doubt(thread)) ask_stack(thread, nullptr);
}

// A signal handler's walk changes both the list and what is current.
Cell* find_caller_if_in_doubt(Thread& thread, const Arrival& arrival) {
  if (!is_in_doubt(thread)) return nullptr;
  for (;;) {
    const uint8_t walks = load(local().walks);
    OpenFrames* open = has_woken(thread) ? nullptr : open_frames_of(thread);
    const OpenFrame* caller = open != nullptr ? find_calling_frame(*open, arrival) : nullptr;
    // One with hooks may have begun or ended a scope since the walk.
    const bool must_walk = caller == nullptr || caller->has_hooks;
    if (must_walk) {
      ask_stack(thread, &arrival);
    } else if (Cell& current = *thread.cursor.current.get();
               &node_of(current) != caller->position) {
      if (!is_stand_in(current) && is_own(thread, node_of(current)))
        charge(thread, current_node(thread));
      move_to(thread, caller, false);
    }
    Cell* found = thread.cursor.current.get();
    if (static_cast<uint8_t>(load(local().walks) - walks) <= (must_walk ? 1 : 0))
      return asks_stack(*found) && !is_stand_in(*found) ? found : nullptr;
  }
}

Node* ask_stack(Thread& thread, const Arrival* arrival) {
  const BlockedSignals blocked;
  ThreadState& state = local();
  state.seen_wakings = wakings_in(load(thread.process.get()->rest));
  ++state.walks;
  Cell& before = *thread.cursor.current.get();
  const bool knows_last_place = !is_stand_in(before) && is_own(thread, node_of(before)) &&
                                &node_of(before) != thread.root.get();
  Workspace* workspace = workspace_of(thread);
  const bool is_reliable =
      workspace != nullptr && list_frames(thread, workspace->open_frames, arrival);
  OpenFrames* open = open_frames_of(thread);
  if (state.open_pairs != nullptr) state.open_pairs->count = state.open_pairs->beyond_capacity = 0;
  if (open != nullptr) find_nodes(thread, *open);
  const OpenFrame* innermost = open != nullptr ? open->top() : nullptr;
  // Without memory, every call would walk again.
  move_to(thread, innermost, is_reliable || workspace == nullptr);
  charge(thread, knows_last_place ? target_of(node_of(before)) : current_node(thread));
  prepare_open_block_counts(thread, thread);
  if (innermost == nullptr) return nullptr;
  if (arrival != nullptr) {
    const uint32_t hash = hash_of(*arrival, *innermost);
    open->callbacks[hash % 128] = hash;
  }
  // The linker may have inlined other functions with hooks into it.
  const uint8_t* at = innermost->code.begin;
  const bool is_alone = innermost->has_hooks && arch::next_hook(at, innermost->code.end) != 0 &&
                        arch::next_hook(at, innermost->code.end) == 0;
  return is_alone && is_call_of(*innermost->node, innermost->function->id) ? innermost->node
                                                                           : nullptr;
}

void leave_innermost_frame(Thread& thread) {
  OpenFrames* open = open_frames_of(thread);
  if (open == nullptr || open->top() == nullptr) return;
  ++open->innermost;
  move_to(thread, open->top(), open->top() != nullptr);
}

}  // namespace callcap::runtime
