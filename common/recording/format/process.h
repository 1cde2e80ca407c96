// The header of a process's file.
#pragma once

#include "common/abi/hooks.h"
#include "common/abi/standby.h"
#include "common/recording/format/control.h"
#include "common/recording/terms/collected.h"

namespace callcap::format {

struct Thread;

// With its pid, this tells a process from all others, from any pid namespace. It lasts through
// exec.
struct alignas(8) Identity {
  uint64_t start_time;     // Field 22 of /proc/PID/stat. Both are 0 if unknown.
  uint32_t pid_namespace;  // The inode of /proc/PID/ns/pid.
  uint32_t holds_lock;     // Its file is locked for as long as it runs. See shared/liveness.h.
};

struct alignas(8) Counter {
  char name[kMaxNameBytes + 1];  // Empty if it is not in use.
  CounterType type;
  uint16_t broke_its_type;
  uint16_t error;  // Why a thread could not open it.
};

// Calibrated costs are in ticks per this many hooks.
inline constexpr uint64_t kCostScale = 1024;

inline constexpr uint32_t kLastPhase = 255;

// The start of a process file. Blocks follow from `blocks_offset` up to `used`.
struct alignas(8) Process {
  FileHeader file;
  uint64_t recording_id;
  Ref<Process> base;
  uint64_t used;
  uint64_t budget;
  uint64_t capacity;  // The size of its mapping.
  uint32_t blocks_offset;
  uint32_t pid;
  uint32_t serial;
  Mode mode;
  ClockSource clock;
  uint32_t began_waiting;
  FirstSwitch first_switch;
  uint32_t sampled;     // Set by a sampler while it is attached.
  uint64_t sampler_id;  // Of the `callcap record` that this process descends from.
  ClockPair start;
  ClockPair latest[2];  // Two, so that a kill between stores leaves one whole.
  uint32_t latest_index;
  abi::Ending ending;
  uint64_t end_ticks;
  uint32_t exit_status;
  Limit limit;
  uint64_t timed_event_cost;
  uint64_t untimed_call_cost;
  uint64_t lost_calls;  // Of threads that have no record.
  uint64_t lost_marks;
  Ref<Thread> newest_thread;
  Level level;
  char command[256];
  uint32_t rank;  // In an MPI or Slurm job, plus 1; else 0.
  uint32_t prof;  // ProfFlags
  uint32_t lost_measures;
  uint32_t incident_log_size;
  Heap heap;
  Counter counters[kMaxCounters];
  uint32_t phase;             // A mark begins the next, and so does a sampler that comes or goes.
  uint32_t first_lost_phase;  // From this one on, there was no room to save numbers. 0 if none.
  uint64_t bare_call_cost;    // Of a call and its return, without hooks.
  Identity identity;
  char program[112];                // The base name of its first argument.
  uint64_t space_taken;             // From the recording's account.
  uint32_t has_old_hooks;           // Only in recordings of release 2.
  uint32_t shares_recursive_paths;  // Only in release 2: some links lead off their own path.
  uint8_t sampler_changes[kLastPhase + 1];  // By the phase that each began: 1 came, 2 went.
  uint32_t counts_blocks;                   // Some function has a line table.
  uint32_t has_moved_fibers;                // A call has gone on in another thread.
  uint32_t has_untested_switches;  // Of fibers, which the runtime learns of only at the next hook.
  uint32_t clock_read_cost;        // Not 0 if it times some hot calls while it has no sampler.
  uint64_t rest;  // See shared/rest.h. Plain bodies read it, so its place is fixed.
  uint32_t has_plain_bodies;
  uint32_t
      window;  // While it is in one, it records whatever its switches say. See Request::witness.
  uint32_t keeps_hooks_on;  // A function's entry may start it.
};

static_assert(sizeof(Process) == 1656 && offsetof(Process, rest) == abi::kRestingFlag);

}  // namespace callcap::format
