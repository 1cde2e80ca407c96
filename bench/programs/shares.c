// Spends 50%, 30% and 20% of its time in three functions. The argument has a letter for each:
// w spins, s sleeps, c makes tiny calls. With u, the three are themselves short and hot.
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define UNHOOKED __attribute__((no_instrument_function))

KEEP void tiny(void) { __asm__ volatile(""); }

// A chain of dependent multiplications, so that its time is proportional to its length.
KEEP unsigned step(unsigned x) {
  for (int i = 0; i < 16; i++) __asm__ volatile("imul %0, %0" : "+r"(x));
  return x;
}

UNHOOKED static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static unsigned state = 3;

UNHOOKED static void spend(char way, int tenths) {
  if (way == 'u') {
    for (int i = 0; i < 4 * tenths; i++) state = step(state);
    return;
  }
  const double end = now() + tenths / 100.0;
  if (way == 's') usleep(tenths * 10000);
  while (now() < end) {
    for (int i = 0; way == 'c' && i < 1000; i++) tiny();
  }
}

KEEP void half(char way) { spend(way, 5); }
KEEP void third(char way) { spend(way, 3); }
KEEP void fifth(char way) { spend(way, 2); }

int main(int argc, char** argv) {
  const char* ways = argc > 1 && argv[1][0] != 'u' ? argv[1] : "uuu";
  for (int round = 0; round < (ways[0] == 'u' ? 600000 : 5); round++) {
    half(ways[0]);
    third(ways[1]);
    fifth(ways[2]);
  }
}
