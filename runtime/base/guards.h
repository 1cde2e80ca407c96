// Scopes that make the slow paths safe against signal handlers and other threads.
#pragma once

#include <cstdint>

namespace callcap::runtime {

// While one lives, no handler can enter the hooks or longjmp out of them.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  uint64_t previous_mask_ = 0;
  bool blocked_ = false;
};

// Guards the process's allocation state and its list of threads. Not recursive.
class ProcessLock {
 public:
  explicit ProcessLock(const BlockedSignals& proof);
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock();

  // Only a signal handler can find that, where a seccomp filter forbids blocking signals.
  static bool is_held_by_caller();
};

// The only way from a thunk into libc: keeps vector and x87 state and errno across the call.
void call_into_libc(void (*function)(void*), void* argument = nullptr);
// Likewise, for more than a signal handler's or a fiber's stack may have room for.
void call_on_large_stack(const ProcessLock& proof, void (*function)(void*));

}  // namespace callcap::runtime
