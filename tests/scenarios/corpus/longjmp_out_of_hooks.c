// A handler jumps out of whatever it interrupts, hooks included, and counting goes on.
// PATH: main;after 5000
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))
static sigjmp_buf buffer;
static volatile int jumps, sink;
static volatile unsigned state = 1;

NOINLINE void after(void) { sink++; }
NOINLINE void handler(int number) { siglongjmp(buffer, number); }

static void (*const walkers[3])(int);
#define WALKER(name)                                      \
  NOINLINE void name(int depth) {                         \
    state = state * 1103515245 + 12345;                   \
    if (depth > 0) walkers[(state >> 16) % 3](depth - 1); \
    sink++;                                               \
  }
WALKER(a)
WALKER(b)
WALKER(c)
static void (*const walkers[3])(int) = {a, b, c};

int main(void) {
  signal(SIGALRM, handler);
  sigsetjmp(buffer, 1);
  if (jumps++ < 2000) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 30}}, NULL);
    for (;;) a(10);
  }
  for (int i = 0; i < 5000; i++) after();
  printf("%d\n", jumps);
}
