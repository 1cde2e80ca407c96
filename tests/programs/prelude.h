// What the tests' small programs share. None of it shows in a call tree.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <cecap.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef KEEP
#define KEEP __attribute__((noinline))
#endif
#define UNHOOKED __attribute__((no_instrument_function, unused))

// Keeps the optimiser from dropping or merging calls of the function that it stands in.
#define OPAQUE() __asm__ volatile("" ::: "memory")

#define LEAF(name) \
  KEEP void name(void) { OPAQUE(); }

#define REPEAT(times) for (long repetition = 0; repetition < (times); ++repetition)

#define CHECK(condition)                                              \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "line %d: failed: %s\n", __LINE__, #condition); \
      _exit(1);                                                       \
    }                                                                 \
  } while (0)

UNHOOKED static long long now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

UNHOOKED static void spin_ms(int milliseconds) {
  const long long end = now_ns(CLOCK_MONOTONIC) + milliseconds * 1000000LL;
  while (now_ns(CLOCK_MONOTONIC) < end) OPAQUE();
}

// Uses so much processor time in the function and on the line where it stands.
#define BURN_MS(milliseconds)                                                                \
  for (const long long burnt = now_ns(CLOCK_THREAD_CPUTIME_ID) + (milliseconds) * 1000000LL; \
       now_ns(CLOCK_THREAD_CPUTIME_ID) < burnt;)                                             \
    REPEAT (1000000) OPAQUE()

UNHOOKED static void run_thread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument) == 0);
  pthread_join(thread, NULL);
}

UNHOOKED static void expect_clean_exit(pid_t child) {
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// Tells the test that the program has got this far, and waits for its answer.
UNHOOKED static void tell_and_await(const char* told, const char* answer) {
  fclose(fopen(told, "w"));
  for (int tries = 0; access(answer, F_OK) != 0; ++tries) {
    CHECK(tries < 100000);
    usleep(1000);
  }
}
