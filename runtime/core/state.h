// The runtime's globals. All are constant-initialised and never freed, because hooks run before
// the first constructor and after the last destructor.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#include "common/kernel_counters.h"
#include "common/settings.h"
#include "common/sys.h"
#include "common/text.h"
#include "format/hook_abi.h"
#include "format/recording.h"

// The calling thread's record. The inline hooks read it.
extern "C" [[gnu::visibility("default"), gnu::tls_model("initial-exec")]]
__thread callcap::format::Thread* __callcap_thread_v1;

namespace callcap::runtime {

using format::Cell;
using format::Function;
using format::Mode;
using format::Node;
using format::Thread;

// What a forked child copies from its parent process.
struct Heritage {
  uint64_t level_state = 0;
  uint64_t fork_ticks = 0;
  format::FirstSwitch first_switch = format::FirstSwitch::kNone;
};

// The optional parts that keep state of their own.
enum class Part : uint8_t {
  kNames,
  kIncidents,
  kApiStatistics,
  kPerfLog,
  kLiveBlocks,
  kAllocatedTypes
};
inline constexpr size_t kParts = 6;

// What the thunks must do for every call besides counting and timing it.
enum ExtraWork : uint8_t { kReadCounters = 1, kTraceCalls = 2 };

struct UserCounter {
  long long (*read)() = nullptr;
  format::Counter::Type type = format::Counter::Type::kRises;
  bool is_synchronized = false;
  char name[format::kMaxNameBytes + 1] = {};
};

// Settled once per program image, and kept by forked children.
struct Image {
  uint32_t times_by_tsc = 0;  // The thunks test these two as one word.
  uint32_t extra_work = 0;
  bool configured = false;
  bool waits = false;
  bool has_thread_key = false;
  bool has_heritage = false;
  bool warned_of_version = false;
  Mode mode = Mode::kExact;
  uint32_t prof = 0;
  uint32_t trace_events = kDefaultTraceEvents;
  uint32_t first_pid = 0;
  format::Heap::Sight heap_sight = format::Heap::Sight::kNone;
  format::ClockSource clock = format::ClockSource::kMonotonic;
  uint32_t warned = 0;
  uint32_t rank = 0;
  pthread_key_t thread_key = 0;
  uint64_t budget = kDefaultBudget;
  uint64_t sampler_id = 0;
  uint64_t short_call_ticks = 0;
  format::Control* control = nullptr;
  const format::Process* latest_header = nullptr;  // In a new child, still an ancestor's.
  Heritage heritage;
  text::Path directory{nullptr};
  void (*exit_actions[kParts])() = {};  // Run after all of the program's own.
  uint32_t user_counter_count = 0;
  UserCounter user_counters[format::kMaxUserCounters];
  KernelCounters kernel_counters;
};

// Belongs to one process. The kernel zeroes it in a child, also one made by a raw clone.
struct alignas(sys::kPageSize) ProcessState {
  static constexpr size_t kFunctionBuckets = 4096;

  format::Process* header = nullptr;  // Null until the process has started.
  uint32_t lock = 0;
  bool failed = false;  // Not even private memory was to be had.
  bool has_file = false;
  bool trimmed = false;
  bool low_on_memory = false;  // New paths go to "[other paths]".
  bool out_of_memory = false;
  bool has_published_patterns = false;
  uint32_t heap_dumps = 0;
  uint32_t scope_names = 0;
  uint64_t phase_bytes = 0;
  uint32_t marks = 0;
  uint32_t finished_threads = 0;
  size_t capacity = 0;
  size_t reserved = 0;
  Thread* oldest_reusable = nullptr;
  Thread* newest_reusable = nullptr;
  format::NodeValues* newest_values = nullptr;
  void* parts[kParts] = {};
  const void* counter_locks[format::kMaxUserCounters] = {};
  text::Path path{nullptr};
  Function* functions[kFunctionBuckets] = {};
};

struct CounterReadings;
struct OpenPairs;

// Kept small: a runtime that is loaded by dlopen gets its TLS from a small reserve.
struct ThreadState {
  Node* inherited_current = nullptr;  // In a forked child, until the thread has a record.
  uint64_t inherited_level_state = 0;
  Heritage heritage_for_child;
  OpenPairs* open_pairs = nullptr;
  CounterReadings* readings = nullptr;
  bool attaching = false;
  bool homeless = false;  // There was no memory for its record.
};

[[gnu::visibility("hidden")]] extern constinit Image image asm("callcap_image");
[[gnu::visibility("hidden")]] extern constinit ProcessState process asm("callcap_process");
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
