// One thread forks while others grow their trees, and the child starts a thread of its own.
// NATIVE: qemu-user itself crashes.
// FUNC: in_child 100
// FUNC: child_thread 100
// FUNC: in_fork_handler 300
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static atomic_int done;
static volatile int sink;

NOINLINE void in_child(void) { sink++; }
NOINLINE void in_fork_handler(void) { sink++; }
NOINLINE void* child_thread(void* unused) {
  sink++;
  return unused;
}
NOINLINE void* brief(void* unused) {
  sink++;
  return unused;
}

NOINLINE void run(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  pthread_join(thread, NULL);
}

NOINLINE void* churn(void* unused) {
  while (!done) run(brief);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_atfork(in_fork_handler, in_fork_handler, in_fork_handler);
  pthread_create(&thread, NULL, churn, NULL);
  int failures = 0;
  for (int i = 0; i < 100; i++) {
    if (fork() == 0) {
      in_child();
      run(child_thread);
      exit(0);
    }
    int status = -1;
    wait(&status);
    failures += status != 0;
  }
  done = 1;
  pthread_join(thread, NULL);
  printf("%d\n", failures);
}
