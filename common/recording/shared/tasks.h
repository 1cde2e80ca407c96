// What /proc says about a task, which is a process or a thread.
//
// A task in a container has two kinds of id. Its own is what getpid or gettid gives it, and what a
// recording holds. Its visible one is what the caller's /proc calls it.
#pragma once

#include <cstdint>

#include "common/base/text.h"
#include "common/recording/format/process.h"

namespace callcap {

using ProcPath = text::Buffer<64>;
const char* proc_path(ProcPath& path, uint32_t task, const char* file);

struct TaskIds {
  uint32_t visible_pid = 0;  // All are 0 if there is no such task.
  uint32_t own_pid = 0;
  uint32_t own_tid = 0;
};
TaskIds ids_of(uint32_t task);

// All are 0 if unknown.
uint64_t start_time_of(uint32_t pid);
uint32_t parent_of(uint32_t pid);
uint32_t pid_namespace_of(uint32_t task);

// Of the calling process, without `holds_lock`.
format::Identity own_identity();

// As sys::pid and sys::tid, but these ask /proc if the call is refused.
uint32_t find_own_pid();
uint32_t find_own_tid();

// From own ids to visible ones. 0 if the task has gone, or is in a namespace that cannot be seen.
uint32_t visible_pid(uint32_t own_pid, const format::Identity& identity);
uint32_t visible_tid(uint32_t visible_pid, uint32_t own_tid);

// False also for a zombie and for a thread that has begun to exit.
bool is_live_task(uint32_t task);

// A process whose first thread has exited shows its mappings only through its other threads.
uint32_t live_thread_of(uint32_t pid);

}  // namespace callcap
