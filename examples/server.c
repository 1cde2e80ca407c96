// A small threaded server and its load, on loopback. Most requests take some microseconds, but 2%
// ask for a report, which is slow. Two more are bad: one sleeps for 20 ms and one computes for
// 20 ms, both while holding the cache's lock. The server times each request with its own stopwatch.
//
//   callcap cc -O2 -g server.c -o server && callcap record --time handle -- ./server
//   callcap report && callcap report --view latency --focus handle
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
static long long durations[kRequests];

static void require(int condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(1);
}

static long long now_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void flush_log(void) { usleep(20000); }

static void rebuild_index(void) {
  const long long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 20000000;
  while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (unsigned step = 0; step < 100000; step++) cache[step % 1024] += step;
  }
}

static void check_signature(int request) {
  volatile unsigned digest = request;
  for (unsigned round = 0; round < 4000; round++) digest = digest * 31 + round;
}

static void render_report(void) {
  volatile unsigned total = 0;
  for (unsigned row = 0; row < 200000; row++) total = total * 7 + cache[row % 1024];
}

static void cache_put(int request) {
  pthread_mutex_lock(&cache_lock);
  cache[request % 1024] = request;
  if (request == kSleepingRequest) flush_log();
  if (request == kComputingRequest) rebuild_index();
  pthread_mutex_unlock(&cache_lock);
}

static void handle(int request) {
  const int wants_report = request % 50 == 7;
  CALLCAP_SCOPE(wants_report ? "GET /report" : request % 10 == 0 ? "PUT /orders" : "PUT /carts");
  check_signature(request);
  wants_report ? render_report() : cache_put(request);
}

static void* worker(void* name) {
  NameProfile(name, PROFILE_THREADLEVEL, PROFILE_CURRENTID);
  const int connection = accept(listener, NULL, NULL);
  for (int request = 0;
       recv(connection, &request, sizeof request, MSG_WAITALL) == sizeof request;) {
    const long long start = now_ns(CLOCK_MONOTONIC);
    handle(request);
    durations[request - 1] = now_ns(CLOCK_MONOTONIC) - start;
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

__attribute__((no_instrument_function)) static int compare(const void* left, const void* right) {
  const long long difference = *(const long long*)left - *(const long long*)right;
  return (difference > 0) - (difference < 0);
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
  qsort(durations, kRequests, sizeof *durations, compare);
  printf("served %d requests: p50 %lld ns, p99 %lld ns\n", kRequests, durations[kRequests / 2],
         durations[kRequests - kRequests / 100]);
  return 0;
}
