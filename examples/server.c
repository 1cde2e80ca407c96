// A small threaded server and its load, on loopback, with two bad requests among 100,000: one
// sleeps for 20 ms and one computes for 20 ms, both while holding the cache's lock.
//
//   callcap cc -O2 server.c -o server && callcap record -- ./server && callcap report
#include <arpa/inet.h>
#include <callcap/scope.h>
#include <cecap.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { kWorkers = 3, kRequests = 100000, kSleepingRequest = 30000, kComputingRequest = 70000 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned cache[1024];
static int listener;

static void require(int condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(1);
}

static void flush_log(void) { usleep(20000); }

static void rebuild_index(void) {
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do {
    for (unsigned slot = 0; slot < 1024; slot++) cache[slot] = cache[slot] * 31 + slot;
    clock_gettime(CLOCK_MONOTONIC, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000000000LL + now.tv_nsec - start.tv_nsec < 20000000);
}

static void cache_put(int request) {
  pthread_mutex_lock(&cache_lock);
  cache[request % 1024] = request;
  if (request == kSleepingRequest) flush_log();
  if (request == kComputingRequest) rebuild_index();
  pthread_mutex_unlock(&cache_lock);
}

static void handle(int request) {
  CALLCAP_SCOPE(request % 10 == 0 ? "PUT /orders" : "PUT /carts");
  cache_put(request);
}

static void* worker(void* name) {
  NameProfile(name, PROFILE_THREADLEVEL, PROFILE_CURRENTID);
  const int connection = accept(listener, NULL, NULL);
  for (int request = 0;
       recv(connection, &request, sizeof request, MSG_WAITALL) == sizeof request;) {
    handle(request);
    require(send(connection, &request, sizeof request, 0) == sizeof request, "send");
  }
  return NULL;
}

// The load stands for other machines, so it gets no hooks.
__attribute__((no_instrument_function)) static void* client(void* address) {
  static int sent;
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  require(connect(connection, address, sizeof(struct sockaddr_in)) == 0, "connect");
  for (int request = 0; (request = __atomic_add_fetch(&sent, 1, __ATOMIC_RELAXED)) <= kRequests;) {
    require(send(connection, &request, sizeof request, 0) == sizeof request, "send");
    require(recv(connection, &request, sizeof request, MSG_WAITALL) == sizeof request, "recv");
  }
  close(connection);
  return NULL;
}

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  listener = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, (struct sockaddr*)&address, size) == 0 && listen(listener, kWorkers) == 0,
          "listen");
  getsockname(listener, (struct sockaddr*)&address, &size);

  char* const names[kWorkers] = {"worker-1", "worker-2", "worker-3"};
  pthread_t threads[2 * kWorkers];
  for (int index = 0; index < kWorkers; index++) {
    pthread_create(&threads[index], NULL, worker, names[index]);
    pthread_create(&threads[kWorkers + index], NULL, client, &address);
  }
  for (int index = 0; index < 2 * kWorkers; index++) pthread_join(threads[index], NULL);
  printf("served %d requests\n", kRequests);
  return 0;
}
