// Threads of a plain host, older than the runtime, call a library that is loaded and unloaded.
// HOST: plain
// LIB: lib/counter.c
// PATH: count_up;step 60000
// FUNC: on_load 5
// FUNC: on_unload 5
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static pthread_barrier_t barrier;
static int (*count_up)(int);

static void* worker(void* sum) {
  for (int round = 0; round < 5; round++) {
    pthread_barrier_wait(&barrier);
    *(int*)sum += count_up(3000);
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[4];
  int sums[4] = {0};
  pthread_barrier_init(&barrier, NULL, 5);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, &sums[i]);
  for (int round = 0; round < 5; round++) {
    void* library = dlopen("./libcase.so", RTLD_LAZY);
    count_up = (int (*)(int))dlsym(library, "count_up");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    dlclose(library);
  }
  for (int i = 0; i < 4; i++) {
    pthread_join(threads[i], NULL);
    printf("%d\n", sums[i]);
  }
}
