// Handlers run on a small stack of their own: as a thread's first hook, and after an overflow.
// PATH: on_first;note 1
// FUNC: on_overflow 3
// PATH: main;survived 3
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define UNHOOKED __attribute__((no_instrument_function))
static sigjmp_buf buffer;
static volatile int notes, endless = 1;

NOINLINE void note(void) { notes++; }
NOINLINE void survived(void) { notes++; }
NOINLINE void on_first(int number) {
  if (number == SIGUSR1) note();
}
NOINLINE void on_overflow(int number) { siglongjmp(buffer, number); }
NOINLINE void overflow(void) {
  if (endless) overflow();
  notes++;
}

// 8 KiB besides the frame that the kernel pushes, above a guard page.
UNHOOKED static void handle_on_own_stack(int number, void (*handler)(int)) {
  const size_t size = 8192 + sysconf(_SC_MINSIGSTKSZ);
  const size_t page = sysconf(_SC_PAGESIZE);
  char* memory =
      mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, page, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL);
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

UNHOOKED static void* body(void* unused) {
  handle_on_own_stack(SIGUSR1, on_first);
  raise(SIGUSR1);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, body, NULL);
  pthread_join(thread, NULL);
  handle_on_own_stack(SIGSEGV, on_overflow);
  for (volatile int i = 0; i < 3; i++) {
    if (sigsetjmp(buffer, 1) == 0) overflow();
    survived();
  }
  printf("%d\n", notes);
}
