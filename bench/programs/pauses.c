// Makes tiny calls for ever, and prints the processor time of each that was long, in microseconds.
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void leaf(void) { __asm__ volatile("" ::: "memory"); }

__attribute__((noinline)) static void request(void) {
  for (int count = 0; count < 100; ++count) leaf();
}

static inline long now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

int main(void) {
  for (;;) {
    const long start = now_us();
    request();
    const long took = now_us() - start;
    if (took > 100 && (printf("%ld\n", took) < 0 || fflush(stdout) != 0)) return 1;
  }
}
