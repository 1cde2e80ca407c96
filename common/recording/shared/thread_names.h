// The names that the kernel has for threads, which anyone in the process may change at any time.
#pragma once

#include "common/recording/format/tree.h"

namespace callcap {

using KernelName = decltype(format::Thread::kernel_name);

// The main thread goes by "main", and one that has finished has noted its last name.
bool may_be_renamed(const format::Thread& thread, const format::Process& process);

// `visible_pid` is 0 for the caller's own process. False if the thread is gone or out of sight.
bool read_kernel_name(uint32_t visible_pid, uint32_t own_tid, KernelName& name);

}  // namespace callcap
