// The program finds no thread, descriptor, handler, timer or blocked signal that is not its own.
// FUNC: leaf 5000
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
static volatile int sum;

NOINLINE void leaf(void) { sum++; }

static int entries_in(const char* path) {
  DIR* directory = opendir(path);
  int count = 0;
  while (readdir(directory) != NULL) count++;
  closedir(directory);
  return count;
}

int main(void) {
  printf("errno at start: %d\n", errno);
  errno = EDOM;
  for (int i = 0; i < 5000; i++) leaf();
  printf("errno: %d\n", errno);
  printf("threads: %d, descriptors: %d\n", entries_in("/proc/self/task"),
         entries_in("/proc/self/fd"));
  FILE* status = fopen("/proc/self/status", "r");
  for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
    if (strncmp(line, "Sig", 3) == 0 && line[3] != 'Q') fputs(line, stdout);
  }
}
