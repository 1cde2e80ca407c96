// Descendants started by posix_spawn, system and popen join the recording, however they end.
// NATIVE: qemu-user cannot execute a program.
// PATH: main 6
// PATH: main;child_work 5
// FUNC: on_quick_exit 1
// FUNC: last_thread 1
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
extern char** environ;
static volatile int sink;

NOINLINE void child_work(void) { sink++; }
NOINLINE void on_quick_exit(void) { sink++; }
NOINLINE void* last_thread(void* unused) {
  usleep(20000);
  return unused;
}

int main(int argc, char** argv) {
  if (argc > 1) {
    child_work();
    at_quick_exit(on_quick_exit);
    if (argv[1][0] == 'q') quick_exit(3);
    if (argv[1][0] == '_') _exit(4);
    if (argv[1][0] == 's') syscall(SYS_exit_group, 5);
    if (argv[1][0] != 't') return 6;
    pthread_t thread;
    pthread_create(&thread, NULL, last_thread, NULL);
    pthread_exit(NULL);
  }
  pid_t child = 0;
  int status = -1;
  posix_spawn(&child, argv[0], NULL, NULL, (char*[]){argv[0], "q", NULL}, environ);
  waitpid(child, &status, 0);
  printf("%d %d", status, system("./case _; ./case s"));
  printf(" %d\n", pclose(popen("./case t && ./case r", "r")));
}
