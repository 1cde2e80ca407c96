// A daemon forks twice, leaves its directory, closes its descriptors and outlives its parent.
// PATH: main;serve;request 5000
// PATH: main;serve 1
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile int requests;

NOINLINE void request(void) { requests++; }
NOINLINE void serve(void) {
  for (int i = 0; i < 5000; i++) request();
}

int main(void) {
  if (daemon(0, 1) != 0) return 1;
  if (fork() != 0) _exit(0);
  closefrom(3);
  clearenv();
  usleep(50000);
  serve();
  printf("%d\n", requests);
}
