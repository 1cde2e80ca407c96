// Gives threads their records, and takes them back.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// False also for the record that a child of a raw clone still shares with its parent.
inline bool is_attached(const Thread& thread) { return thread.process.pointer == process.header; }

// Starts the process too, if need be. Null if the thread has to run without a record.
// `first_function` is the hash of the one that it is entering, if it is.
Thread* attach_thread(uint32_t first_function);

inline Thread* own_thread(uint32_t first_function = 0) {
  Thread* thread = __callcap_thread_v1;
  return is_attached(*thread) ? thread : attach_thread(first_function);
}

// Once for a program, before its first thread is attached.
void watch_for_thread_ends();

// Lays out a thread's record, its root and its "[other paths]" in zeroed memory.
Thread* build_thread(char* begin, char* end);

}  // namespace callcap::runtime
