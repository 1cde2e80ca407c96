// Scalable vectors and predicates survive as arguments and as a result, also on a new thread.
// FLAGS: -march=armv8-a+sve -pthread
// ONLY: aarch64
// PATH: main;check;combine 1000
// PATH: check;combine 1000
#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
static volatile int calls, right;

NOINLINE svint32_t combine(svbool_t chosen, svint32_t a, svint32_t b, svint32_t c) {
  calls++;
  return svadd_m(chosen, a, svadd_x(chosen, b, c));
}

NOINLINE void* check(void* arg) {
  const svbool_t all = svptrue_b32();
  for (int i = 0; i < 1000; i++) {
    const svint32_t v = svindex_s32(i, 1);
    const svint32_t sum = combine(all, v, svmul_x(all, v, 2), svmul_x(all, v, 3));
    right += !svptest_any(all, svcmpne(all, sum, svmul_x(all, v, 6)));
  }
  return arg;
}

int main(void) {
  pthread_t thread;
  check(NULL);
  if (pthread_create(&thread, NULL, check, NULL) != 0) return 1;
  pthread_join(thread, NULL);
  printf("right=%d\n", right);
  return !(right == 2000 && calls == 2000);
}
#endif
