// All that the runtime keeps in thread-local storage.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

struct OpenPairs;
struct OpenScopes;
struct CounterReadings;

// The switches that a forked child begins with.
struct InheritedSwitches {
  uint64_t process_state;
  uint64_t thread_state;
  uint64_t rest;
  uint32_t window;
  FirstSwitch first_switch;
};

struct ThreadState {
  static constexpr uint8_t kMostStaying = 16;

  Cursor* cursor;  // What the inline hooks read. It is `thread`'s, unless they follow no tree.
  Thread* thread;
  bool ignores_hooks;       // While the runtime itself calls code that may have some.
  bool lacks_record;        // There was no memory for one.
  bool has_carried_scopes;  // Some scope has outlived the function that began it.
  uint8_t staying_count;
  uint32_t first_function;  // The hash of the one that it is entering as it gets its record.
  Cell* current_at_fork;
  InheritedSwitches at_fork;
  OpenPairs* open_pairs;
  CounterReadings* counter_readings;
  const abi::Descriptor* new_type;  // Of the `new` that is about to allocate.
  uintptr_t stack_low;              // What it has used of the stack that it was last seen on.
  uintptr_t stack_high;
  uint32_t staying_frames[kMostStaying];  // The low bits of their addresses. See may_stay.

  // The rest is for programs with plain bodies.
  uint64_t old_windows;   // A bit for each whose memory the thread may still point into.
  uintptr_t visit_frame;  // Not 0 while it may use a window's memory. See standby.h.
  OpenScopes* open_scopes;
  uint32_t seen_wakings;
  uint8_t walks;     // Counts those of ask_stack.
  uint8_t idle_row;  // Plus 1.
  bool has_ended;    // It must use no window any more.
};

// From the thread pointer. 0 until it is known, and for good if there was no static TLS left.
[[gnu::visibility("hidden")]] extern constinit intptr_t state_offset asm("callcap_state_offset");

ThreadState& find_thread_state();

inline ThreadState& local() {
  const intptr_t offset = state_offset;
  if (offset == 0) [[unlikely]] {
    return find_thread_state();
  }
  return *reinterpret_cast<ThreadState*>(static_cast<char*>(__builtin_thread_pointer()) + offset);
}

// Sets the pointer that the hooks read, and the program's copy of it.
void set_cursor(Cursor* cursor);

// Once for a program, before any hook takes the fast path. See program/cursor_copy.cpp.
void find_cursor_copy();

// While one lives, hooks count nothing.
class IgnoredHooks {
 public:
  IgnoredHooks();
  IgnoredHooks(const IgnoredHooks&) = delete;
  IgnoredHooks& operator=(const IgnoredHooks&) = delete;
  ~IgnoredHooks();

 private:
  ThreadState& state_ = local();
  Cursor* cursor_ = state_.cursor;
  bool were_ignored_ = state_.ignores_hooks;
};

}  // namespace callcap::runtime
