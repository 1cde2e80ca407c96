// A thread is switched by its id, even before it has run instrumented code.
// NATIVE: under qemu-user a thread lives on after it is joined.
// FUNC: skipped 0
// PATH: by_id 2
// PATH: by_process 1
// PATH: main;by_process 1
#include "../../programs/prelude.h"

LEAF(skipped)
LEAF(by_id)
LEAF(by_process)

static pthread_barrier_t barrier;
static unsigned long tid;

UNHOOKED static void take_turns(void) {
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
}

UNHOOKED static void* worker(void* unused) {
  tid = gettid();
  void (*const steps[])(void) = {by_id, skipped, by_id, skipped, by_process, skipped};
  for (int step = 0; step < 6; ++step) {
    take_turns();
    steps[step]();
  }
  return unused;
}

#define MEANWHILE(statements)     \
  pthread_barrier_wait(&barrier); \
  statements;                     \
  pthread_barrier_wait(&barrier)

int main(void) {
  pthread_t thread;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&thread, NULL, worker, NULL);
  MEANWHILE(CHECK(StartProfile(PROFILE_THREADLEVEL, tid) == PROFILE_OK));
  skipped();
  MEANWHILE(CHECK(SuspendProfile(PROFILE_THREADLEVEL, tid) == PROFILE_OK));
  MEANWHILE(CHECK(ResumeProfile(PROFILE_THREADLEVEL, tid) == PROFILE_OK));
  MEANWHILE(StopCAPAll());
  MEANWHILE(StartCAPAll());
  by_process();
  MEANWHILE(CHECK(StopProfile(PROFILE_THREADLEVEL, tid) == PROFILE_OK));
  pthread_join(thread, NULL);
  CHECK(StartProfile(PROFILE_THREADLEVEL, tid) == PROFILE_ERROR_ID_NOEXIST);
}
