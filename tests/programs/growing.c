// Threads walk ever new paths and hot ones, and note in the file "progress" each call of `step`
// that has returned. Usage: growing THREADS WALKS [DEPTH]; 0 walks is for ever.
#include <fcntl.h>
#include <sys/mman.h>

#include "prelude.h"

enum { kMostThreads = 16, kStride = 16 };
static volatile unsigned* progress;
static long walks;
static int depth = 8;

struct Walk {
  unsigned random;
  volatile unsigned* steps;
};

LEAF(step)

// Three functions for each level, so that paths never fold.
#define WALKER(name, next)                                        \
  KEEP void name(struct Walk* walk, int left) {                   \
    step();                                                       \
    ++*walk->steps;                                               \
    walk->random = walk->random * 1103515245 + 12345;             \
    if (left > 1) next[(walk->random >> 16) % 3](walk, left - 1); \
    OPAQUE();                                                     \
  }
#define LEVEL(level, next) \
  WALKER(level##_a, next)  \
  WALKER(level##_b, next)  \
  WALKER(level##_c, next)  \
  static void (*const level[3])(struct Walk*, int) = {level##_a, level##_b, level##_c};

static void (*const none[3])(struct Walk*, int);
LEVEL(l12, none)
LEVEL(l11, l12)
LEVEL(l10, l11)
LEVEL(l9, l10)
LEVEL(l8, l9)
LEVEL(l7, l8)
LEVEL(l6, l7)
LEVEL(l5, l6)
LEVEL(l4, l5)
LEVEL(l3, l4)
LEVEL(l2, l3)
LEVEL(l1, l2)

KEEP void* walker(void* steps) {
  struct Walk walk = {.random = (unsigned)((volatile unsigned*)steps - progress), .steps = steps};
  for (long done = 0; walks == 0 || done < walks; ++done) l1[done % 3](&walk, depth);
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc > 2);
  const int count = atoi(argv[1]);
  walks = atol(argv[2]);
  if (argc > 3) depth = atoi(argv[3]);
  static unsigned unshared[kMostThreads * kStride];
  const int file = open("progress", O_RDWR);
  progress = file < 0 ? unshared
                      : mmap(NULL, sizeof unshared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  pthread_t threads[kMostThreads];
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 1 << 18);
  for (int i = 0; i < count; ++i)
    CHECK(pthread_create(&threads[i], &small_stack, walker, (void*)(progress + i * kStride)) == 0);
  unsigned steps = 0;
  for (int i = 0; i < count; ++i) {
    pthread_join(threads[i], NULL);
    steps += progress[i * kStride];
  }
  printf("%u\n", steps);
}
