// Stresses one limit. Usage: limits SHAPE SIZE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_include(<cecap.h>)
#include <cecap.h>
#else
#define MarkCAP(number) (void)0
#endif

#define KEEP __attribute__((noinline))
#define OPAQUE() __asm__ volatile("" ::: "memory")

enum { kCalls = 20000000 };

// Ten thousand functions, f0000 to f9999. Each level of a path takes ten of its own.
// clang-format off
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each, n) HUNDRED(each, n##0) HUNDRED(each, n##1) HUNDRED(each, n##2) HUNDRED(each, n##3) HUNDRED(each, n##4) HUNDRED(each, n##5) HUNDRED(each, n##6) HUNDRED(each, n##7) HUNDRED(each, n##8) HUNDRED(each, n##9)
#define ALL(each) THOUSAND(each, f0) THOUSAND(each, f1) THOUSAND(each, f2) THOUSAND(each, f3) THOUSAND(each, f4) THOUSAND(each, f5) THOUSAND(each, f6) THOUSAND(each, f7) THOUSAND(each, f8) THOUSAND(each, f9)
#define DEFINE(name) KEEP static void name(long leaves, int level) { if (leaves > 1) branch(leaves, level); OPAQUE(); }
#define LIST(name) name,
static void branch(long leaves, int level);
ALL(DEFINE)
static void (*const functions[])(long, int) = {ALL(LIST)};
// clang-format on

// A chain takes the last functions, and may end in a tree with so many leaves.
static long leaves_under_chain;

KEEP __attribute__((no_instrument_function)) static void branch(long leaves, int level) {
  if (level < 0 && -level < leaves) functions[9999 + level](leaves, level - 1);
  if (level == -leaves && leaves_under_chain != 0) branch(leaves_under_chain, 0);
  for (int index = 0; level >= 0 && index < 10; index++)
    functions[10 * level + index](leaves / 10, level + 1);
}

static unsigned long chance = 1;
static void (*const tangled[6])(int);

#define TANGLED(name)                                      \
  KEEP static void name(int depth) {                       \
    chance = chance * 6364136223846793005 + 1;             \
    if (depth > 1) tangled[(chance >> 33) % 6](depth - 1); \
    OPAQUE();                                              \
  }
// clang-format off
TANGLED(t0) TANGLED(t1) TANGLED(t2) TANGLED(t3) TANGLED(t4) TANGLED(t5)
static void (*const tangled[6])(int) = {t0, t1, t2, t3, t4, t5};
// clang-format on

KEEP static void descend(long depth) {
  if (depth > 1) descend(depth - 1);
  OPAQUE();
}

static pthread_barrier_t all_alive;

KEEP static void* body(void* barrier) {
  if (barrier != NULL) pthread_barrier_wait(barrier);
  return NULL;
}

static void run_threads(long count, pthread_barrier_t* barrier) {
  pthread_t* threads = calloc(count, sizeof *threads);
  for (long i = 0; i < count; i++) {
    pthread_create(&threads[i], NULL, body, barrier);
    if (barrier == NULL) pthread_join(threads[i], NULL);
  }
  for (long i = 0; barrier != NULL && i < count; i++) pthread_join(threads[i], NULL);
  free(threads);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long size = atol(argv[2]);
  pthread_barrier_init(&all_alive, NULL, size);
  if (strcmp(argv[1], "paths") == 0) branch(size, 0);
  for (int mark = 1; strcmp(argv[1], "marks") == 0 && mark <= 10; mark++) {
    MarkCAP(mark);
    branch(size, 0);
  }
  if (strcmp(argv[1], "chain") == 0) functions[9999](size, -1);
  if (strcmp(argv[1], "deep-paths") == 0) leaves_under_chain = size, functions[9999](5000, -1);
  for (long i = 0; strcmp(argv[1], "tangle") == 0 && i < size / 12; i++) t0(12);
  if (strcmp(argv[1], "live") == 0) run_threads(size, &all_alive);
  if (strcmp(argv[1], "short") == 0) run_threads(size, NULL);
  if (strcmp(argv[1], "calls") == 0) {
    for (long i = 0; i < size; i++) functions[i >> 10 & 3](1, 0);
  }
  if (strcmp(argv[1], "callees") == 0) {
    for (long i = 0; i < kCalls; i++) functions[i % size](1, 0);
  }
  for (long i = 0; strcmp(argv[1], "depth") == 0 && i < kCalls / size; i++) descend(size);
  for (long i = 0; strcmp(argv[1], "forks") == 0 && i < size; i++) {
    if (fork() == 0) {
      functions[0](1, 0);
      exit(0);
    }
    wait(NULL);
  }
  return 0;
}
