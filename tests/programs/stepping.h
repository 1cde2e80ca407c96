// Runs a signal handler after every instruction, by way of the processor's trap flag.
#pragma once

#include <signal.h>
#include <ucontext.h>

enum { kTrapFlag = 0x100 };

#ifdef __x86_64__
#define CHANGE_FLAGS(change) __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() change)
#else
#define CHANGE_FLAGS(change) __builtin_ia32_writeeflags_u32(__builtin_ia32_readeflags_u32() change)
#endif

#define START_STEPPING() CHANGE_FLAGS(| kTrapFlag)
#define STOP_STEPPING() CHANGE_FLAGS(&~kTrapFlag)

#define ON_EACH_STEP(handler) \
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = (handler), .sa_flags = SA_SIGINFO}, NULL)
