// Children made by _Fork, the system call and clone count apart from their parent, on hot paths
// too.
// NATIVE: qemu-user ignores MADV_WIPEONFORK.
// PATH: main;loop;leaf 15000
// FUNC: cloned 1
// FUNC: leaf 18000
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile int leaves;
static _Alignas(16) char stack[1 << 16];

NOINLINE void leaf(void) { leaves++; }
NOINLINE void loop(void) {
  for (int i = 0; i < 3000; i++) leaf();
}
NOINLINE int cloned(void* unused) {
  loop();
  return unused != NULL;
}

int main(void) {
  loop();
  for (int way = 0; way < 2; way++) {
    const long child = way == 0 ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    loop();
    if (child == 0) _exit(0);
  }
  clone(cloned, stack + sizeof stack, SIGCHLD, NULL);
  for (int status = 0; wait(&status) > 0;) printf("%d\n", status);
}
