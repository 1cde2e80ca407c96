// Each way of jumping out of frames, hot enough for the fast path.
// PATH: main;by_underscore;deep;jump 2000
// PATH: main;by_underscore;landed 2000
// PATH: main;by_builtin;landed 2000
// PATH: main;by_context;landed 2000
// PATH: main;by_signal;deep;jump;handler 2000
// PATH: main;by_signal;landed 2000
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
static jmp_buf plain_buffer;
static sigjmp_buf signal_buffer;
#ifdef __aarch64__  // Clang has no such builtins there.
static jmp_buf builtin_buffer;
#define __builtin_setjmp setjmp
#define __builtin_longjmp longjmp
#else
static void* builtin_buffer[5];
#endif
static ucontext_t context;
static volatile int landings, jumped;

NOINLINE void landed(void) { landings++; }
NOINLINE void handler(int number) { siglongjmp(signal_buffer, number); }

NOINLINE void jump(int how) {
  jumped = 1;
  if (how == 0) _longjmp(plain_buffer, 1);
  if (how == 1) __builtin_longjmp(builtin_buffer, 1);
  if (how == 2) setcontext(&context);
  raise(SIGUSR1);
  landings = -1;
}

NOINLINE void deep(int how) {
  jump(how);
  landings = -1;
}
NOINLINE void by_underscore(void) {
  if (_setjmp(plain_buffer) == 0) deep(0);
  landed();
}
NOINLINE void by_builtin(void) {
  if (__builtin_setjmp(builtin_buffer) == 0) deep(1);
  landed();
}
NOINLINE void by_context(void) {
  jumped = 0;
  getcontext(&context);
  if (!jumped) deep(2);
  landed();
}
NOINLINE void by_signal(void) {
  if (sigsetjmp(signal_buffer, 1) == 0) deep(3);
  landed();
}

int main(void) {
  signal(SIGUSR1, handler);
  for (int i = 0; i < 2000; i++) {
    by_underscore();
    by_builtin();
    by_context();
    by_signal();
  }
  printf("%d\n", landings);
}
