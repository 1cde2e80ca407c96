// Each thread makes 60 million calls of tiny functions. Usage: busy_threads THREADS
#include <pthread.h>
#include <stdlib.h>

enum { kMostThreads = 8, kRounds = 20000000 };

__attribute__((noinline)) static void leaf(void) { __asm__ volatile(""); }

__attribute__((noinline)) static void pair(void) {
  leaf();
  leaf();
  __asm__ volatile("");
}

static void* work(void* unused) {
  for (int round = 0; round < kRounds; ++round) pair();
  return unused;
}

int main(int argc, char** argv) {
  const int count = argc > 1 ? atoi(argv[1]) : 1;
  if (count > kMostThreads) return 2;
  pthread_t threads[kMostThreads];
  for (int index = 0; index < count; ++index) pthread_create(&threads[index], NULL, work, NULL);
  for (int index = 0; index < count; ++index) pthread_join(threads[index], NULL);
  return 0;
}
