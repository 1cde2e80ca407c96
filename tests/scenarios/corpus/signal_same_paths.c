// A handler calls the very functions that it interrupts, while their paths grow and turn hot.
// FUNC: leaf 3000000
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))
#ifdef __aarch64__  // Under an emulator, the handler would leave no time for the rest.
enum { kIntervalUs = 1000 };
#else
enum { kIntervalUs = 50 };
#endif
static volatile int sink, from_handler;

NOINLINE void leaf(void) { sink++; }

// Without hooks, so that its calls share cells and nodes with the interrupted function's.
__attribute__((no_instrument_function)) static void handler(int number) {
  leaf();
  from_handler += number == SIGALRM;
}

#define TEN(make, n)                                                                      \
  make(n##0) make(n##1) make(n##2) make(n##3) make(n##4) make(n##5) make(n##6) make(n##7) \
      make(n##8) make(n##9)
#define HUNDRED(make) \
  TEN(make, a)        \
  TEN(make, b)        \
  TEN(make, c)        \
  TEN(make, d)        \
  TEN(make, e)        \
  TEN(make, f)        \
  TEN(make, g)        \
  TEN(make, h)        \
  TEN(make, i)        \
  TEN(make, j)
#define DEFINE(name)                        \
  NOINLINE void caller_##name(void) {       \
    for (int n = 0; n < 20000; n++) leaf(); \
  }
#define CALL(name) caller_##name();
HUNDRED(DEFINE)

int main(void) {
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, kIntervalUs}, {0, kIntervalUs}}, NULL);
  HUNDRED(CALL)
  signal(SIGALRM, SIG_IGN);
  for (int n = from_handler; n < 1000000; n++) leaf();
  puts("done");
}
