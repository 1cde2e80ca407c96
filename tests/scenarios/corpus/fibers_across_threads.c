// A fiber is resumed by one thread after another, and keeps its path.
// FUNC: work 60000
// PATH: main;run;fiber;inner;work 60000
// PATH: host;run;back 29
// PATH: main;run;back 1
// FLAGS: -pthread
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
static ucontext_t fiber_context, host_context;
static char stack[1 << 16];
static volatile int works, backs;

NOINLINE void work(void) { works++; }
NOINLINE void back(void) { backs++; }

NOINLINE void inner(void) {
  for (int i = 0; i < 1000; i++) work();
  swapcontext(&fiber_context, &host_context);
  for (int i = 0; i < 1000; i++) work();
}

NOINLINE void fiber(void) {
  for (int i = 0; i < 30; i++) inner();
}

NOINLINE void run(void) {
  swapcontext(&host_context, &fiber_context);
  back();
}

NOINLINE void* host(void* unused) {
  run();
  return unused;
}

NOINLINE void finish(void) { swapcontext(&host_context, &fiber_context); }

int main(void) {
  getcontext(&fiber_context);
  fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber_context.uc_link = &host_context;
  makecontext(&fiber_context, fiber, 0);
  run();
  for (int i = 0; i < 29; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, host, NULL);
    pthread_join(thread, NULL);
  }
  finish();
  printf("%d %d\n", works, backs);
}
