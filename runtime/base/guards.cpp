#include "runtime/base/guards.h"

#include <linux/futex.h>

#include <cerrno>
#include <csignal>

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "runtime/arch/arch.h"
#include "runtime/base/on_demand.h"
#include "runtime/base/per_process.h"
#include "runtime/base/sanitizers.h"

namespace callcap::runtime {
namespace {

enum LockState : uint8_t { kFree, kHeld, kContended };

struct Lock {
  uint32_t state;
  const void* holder;
};

// A stack overflow with signals blocked would kill a program that handles overflows.
[[gnu::noinline]] void overflow_stack_now_or_never() {
  volatile char room[768];
  room[0] = 0;
  asm volatile("" : : "r"(room) : "memory");
}

struct Call {
  void (*function)(void*);
  void* argument;
};

void call_keeping_errno(void* call) {
  const HiddenFromMsan hidden;
  const int saved = errno;
  static_cast<Call*>(call)->function(static_cast<Call*>(call)->argument);
  errno = saved;
}

}  // namespace

BlockedSignals::BlockedSignals() {
  overflow_stack_now_or_never();
  const uint64_t all = ~uint64_t{0};
  blocked_ = sys::call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &previous_mask_, sizeof all) == 0;
}

// Unchecked, since a filter that has been found meanwhile did allow the blocking.
BlockedSignals::~BlockedSignals() {
  const sys::Arguments restore = {SIG_SETMASK, sys::as_word(&previous_mask_), 0,
                                  sizeof previous_mask_};
  if (blocked_) arch::system_call(SYS_rt_sigprocmask, restore);
}

ProcessLock::ProcessLock(const BlockedSignals& /*proof*/) {
  Lock& lock = per_process<Lock>();
  if (!replace(lock.state, kFree, kHeld)) {
    while (exchange(lock.state, kContended) != kFree)
      sys::call(SYS_futex, &lock.state, FUTEX_WAIT_PRIVATE, kContended, 0);
  }
  store(lock.holder, __builtin_thread_pointer());
}

ProcessLock::~ProcessLock() {
  Lock& lock = per_process<Lock>();
  store(lock.holder, nullptr);
  if (exchange(lock.state, kFree) == kContended)
    sys::call(SYS_futex, &lock.state, FUTEX_WAKE_PRIVATE, 1);
}

bool ProcessLock::is_held_by_caller() {
  return load(per_process<Lock>().holder) == __builtin_thread_pointer();
}

void call_into_libc(void (*function)(void*), void* argument) {
  Call call{function, argument};
  callcap_call_with_saved_state(call_keeping_errno, &call, arch::kind_of_vector_state(), nullptr);
}

void call_on_large_stack(const ProcessLock& /*proof*/, void (*function)(void*)) {
  struct Stack {
    char bytes[128 << 10];
  };
  static constinit OnDemand<Stack> on_demand;
  Stack* stack = on_demand.make();
  Call call{function, nullptr};
  callcap_call_with_saved_state(call_keeping_errno, &call, arch::kind_of_vector_state(),
                                stack != nullptr ? stack->bytes + sizeof *stack : nullptr);
}

}  // namespace callcap::runtime
