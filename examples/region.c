#include <cecap.h>

static int steps(long n) {
  int count = 0;
  for (; n != 1; ++count) n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}

int main(void) {
  int total = 0;
  StartCAP();
  for (long n = 1; n <= 1000000; ++n) total += steps(n);
  StopCAP();
  return total == 0;
}
