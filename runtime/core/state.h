// What the hooks read, and the stand-ins that they find before a thread has a record.
#pragma once

#include <cstdint>

#include "abi/hooks.h"
#include "recording/format/v1/tree.h"
#include "runtime/base/config.h"
#include "runtime/base/per_process.h"

// The calling thread's record. The inline hooks read it.
extern "C" [[gnu::visibility("default"), gnu::tls_model("initial-exec")]]
__thread callcap::format::Thread* __callcap_thread_v1;

namespace callcap::runtime {

using format::Cell;
using format::Function;
using format::Node;
using format::Thread;

// What a timed call must do. The thunks test the first two as one word.
struct Timing {
  uint32_t uses_tsc = 0;
  uint32_t watchers = 0;  // A bit for each collector that sees every call.
  uint64_t short_call_ticks = 0;
};

// Kept small: a runtime that is loaded by dlopen gets its TLS from a small reserve.
struct ThreadState {
  Node* inherited_current = nullptr;  // In a forked child, until the thread has a record.
  uint64_t inherited_level_state = 0;
  bool ignores_hooks = false;  // While the runtime itself calls code that may have some.
  bool lacks_record = false;   // There was no memory for one.
};

[[gnu::visibility("hidden")]] extern constinit Timing timing asm("callcap_timing");
[[gnu::visibility("hidden"), gnu::tls_model("initial-exec")]] extern __thread ThreadState local;

// Fills empty slots and stands for "no path".
[[gnu::visibility("hidden")]] extern constinit Node no_node;

// Stands in for the handle of a path that has none. No key matches in it.
[[gnu::visibility("hidden")]] extern constinit Cell no_cells[abi::kWindowCells] asm(
    "callcap_no_cells");

// Stands in for the record of a thread that has none. It sends every hook to the thunks.
[[gnu::visibility("hidden")]] extern constinit Thread dormant_thread asm("callcap_dormant_thread");

// Sets the pointer that the hooks read, and the program's copy of it.
void set_own_thread(Thread* thread);

}  // namespace callcap::runtime
