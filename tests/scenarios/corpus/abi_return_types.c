// Values of every kind pass through cold and hot hooks, in registers and on the x87 stack.
// FUNC: extended 3000
// FUNC: both_parts 3000
// FUNC: pair 3000
// FUNC: variadic 3000
// FUNC: sized_late 3000
// FUNC: keeps_most 3000
#include <complex.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#if defined(__i386__)
#define RARE_CONVENTION __attribute__((regparm(3)))
#elif defined(__aarch64__) && __clang_major__ == 14  // It cannot compile preserve_all there.
#define RARE_CONVENTION __attribute__((preserve_most))
#else
#define RARE_CONVENTION __attribute__((preserve_all))
#endif

struct Pair {
  double real;
  long long whole;
};
static volatile int zero;

NOINLINE long double extended(long double x) { return x * 1.5L + zero; }
NOINLINE long double complex both_parts(long double complex z) { return z + zero + I; }
NOINLINE struct Pair pair(float a, long long b) { return (struct Pair){a + zero, b << 33}; }
NOINLINE RARE_CONVENTION int keeps_most(int a, int b, int c) { return a * b + c + zero; }

NOINLINE double variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double sum = 0;
  while (count-- > 0) sum = sum * 2 + va_arg(arguments, double);
  va_end(arguments);
  return sum;
}

NOINLINE int sized_late(int count) {
  _Alignas(128) volatile char aligned[8] = {1};
  volatile char bytes[count];
  bytes[count - 1] = 2;
  return aligned[0] + bytes[count - 1] + (int)((uintptr_t)aligned % 128);
}

int main(void) {
  long double sum = 0;
  for (int i = 0; i < 3000; i++) {
    const struct Pair result = pair((float)i, i);
    sum += extended(i) + cimagl(both_parts(i * I)) + result.real + result.whole;
    sum += variadic(9, 1., 2., 3., 4., 5., 6., 7., 8., (double)i) + sized_late(i + 1) +
           keeps_most(i, 3, 5);
  }
  printf("%.1Lf\n", sum);
}
