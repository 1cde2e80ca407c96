// Gives threads their records, and takes them back.
#pragma once

#include "runtime/core/thread_state.h"

namespace callcap::runtime {

// False also for the record that a child of a raw clone still shares with its parent.
inline bool is_attached(const Thread& thread) { return thread.process.pointer == process.header; }

// Starts the process too, if need be. Null if the thread has to run without a record.
Thread* attach_thread();

inline Thread* own_thread() {
  Thread* thread = local().thread;
  return is_attached(*thread) ? thread : attach_thread();
}

// Once for a program, before its first thread is attached.
void watch_for_thread_ends();

// Lays out a thread's record, its root and its "[other paths]" in zeroed memory.
Thread* build_thread(char* begin, char* end);

}  // namespace callcap::runtime
