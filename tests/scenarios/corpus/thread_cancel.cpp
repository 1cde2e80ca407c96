// Cancellation unwinds a thread, and its destructors, thread-local ones too, make calls.
// PATH: body;blocked;release 20
// PATH: body;release 20
// FUNC: release 80
// FUNC: late 20
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <cstdio>

#define NOINLINE extern "C" __attribute__((noinline))
static volatile int released;
static sem_t ready;
static pthread_key_t key;

NOINLINE void release() { released = released + 1; }
NOINLINE void late(void* /*unused*/) { release(); }

struct Guard {
  __attribute__((always_inline)) ~Guard() { release(); }
};

NOINLINE void blocked() {
  const Guard guard;
  sem_post(&ready);
  for (;;) pause();
}

NOINLINE void* body(void* /*unused*/) {
  thread_local const Guard per_thread;
  const Guard guard;
  pthread_setspecific(key, &key);
  blocked();
  return nullptr;
}

int main() {
  sem_init(&ready, 0, 0);
  pthread_key_create(&key, late);
  for (int i = 0; i < 20; i++) {
    pthread_t thread;
    pthread_create(&thread, nullptr, body, nullptr);
    sem_wait(&ready);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
  }
  std::printf("%d\n", released);
}
