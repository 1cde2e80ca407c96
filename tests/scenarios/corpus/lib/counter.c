#define NOINLINE __attribute__((noinline))
static volatile int one;

NOINLINE static int step(int sum) { return sum + one; }
__attribute__((constructor)) static void on_load(void) { one = 1; }
__attribute__((destructor)) static void on_unload(void) { one = 0; }

int count_up(int times) {
  int sum = 0;
  while (times-- > 0) sum = step(sum);
  return sum;
}
