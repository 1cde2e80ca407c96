// What the hooks read, and the stand-ins that they find before a thread has a record.
#pragma once

#include <cstdint>

#include "common/abi/hooks.h"
#include "common/recording/format/tree.h"
#include "runtime/base/config.h"
#include "runtime/base/per_process.h"

namespace callcap::runtime {

using format::Cell;
using format::Cursor;
using format::Function;
using format::Node;
using format::Thread;

// What a timed call must do.
struct Timing {
  uint32_t uses_counter = 0;
  uint32_t watchers = 0;  // A bit for each collector that sees every call.
  uint64_t short_call_ticks = 0;
  int64_t clock_read_ticks = 0;
  bool has_timed_functions = false;  // By --time.
};

[[gnu::visibility("hidden")]] extern constinit Timing timing;

// Stands for "no path". Nothing in its row is armed.
struct alignas(64) NoPath {
  Cell start;
  char rest_of_node[sizeof(Node) - sizeof(Cell)];
  Cell row[abi::kColumns];
};
[[gnu::visibility("hidden")]] extern constinit NoPath no_path;

// These stand in for a thread that has no record. They send every entry to the thunk.
[[gnu::visibility("hidden")]] extern constinit Thread dormant_thread asm("callcap_dormant_thread");
[[gnu::visibility("hidden")]] extern constinit Cursor dormant_cursor asm("callcap_dormant_cursor");

// One that differs from every other thread's, in this process and its ancestors.
uint32_t new_stamp();

}  // namespace callcap::runtime
