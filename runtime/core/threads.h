// Gives threads their records, and takes them back.
#pragma once

#include "runtime/base/config.h"
#include "runtime/core/open_frames.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {

// False also for the record that a child of a raw clone still shares with its parent.
inline bool is_attached(const Thread& thread) { return thread.process.pointer == process.header; }

// Starts the process too, if need be. Null if the thread has to run without a record.
Thread* attach_thread();

// Whether the calling thread may use the process's header, if there is one.
inline bool is_admitted() {
  return load(config.stage) == Stage::kOwnRecording || local().visit_frame != 0;
}

// Null if it has to do without a record. Its current path is right, unless the process rests.
inline Thread* own_thread() {
  if (!is_admitted()) return nullptr;
  Thread* thread = local().thread;
  if (!is_attached(*thread)) thread = attach_thread();
  if (config.has_plain_bodies && thread != nullptr) ask_stack_if_in_doubt(*thread);
  return thread;
}

// So that it can give back what it has taken, even without a record.
void watch_for_own_end();

// Once for a program, before its first thread is attached.
void watch_for_thread_ends();

// Lays out a thread's record, its root and its "[other paths]" in zeroed memory.
Thread* build_thread(char* begin, char* end);

}  // namespace callcap::runtime
