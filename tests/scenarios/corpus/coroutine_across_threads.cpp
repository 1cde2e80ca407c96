// A coroutine is resumed by other threads, and throws on the last.
// FLAGS: -std=c++20
// FUNC: work 20000
// PATH: host;back 10
// FUNC: failed 1
#include <pthread.h>

#include <coroutine>
#include <cstdio>

#define NOINLINE extern "C" __attribute__((noinline))
static volatile int sum;

NOINLINE void work() { sum = sum + 1; }
NOINLINE void back() { sum = sum + 100000; }
NOINLINE void failed() { sum = sum + 10000000; }

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { failed(); }
  };
  std::coroutine_handle<promise_type> handle;
};

Task job() {
  for (int round = 0;; round++) {
    for (int i = 0; i < 2000; i++) work();
    if (round == 9) throw 1;
    co_await std::suspend_always();
  }
}

NOINLINE void* host(void* task) {
  static_cast<Task*>(task)->handle.resume();
  back();
  return nullptr;
}

int main() {
  Task task = job();
  while (!task.handle.done()) {
    pthread_t thread;
    pthread_create(&thread, nullptr, host, &task);
    pthread_join(thread, nullptr);
  }
  task.handle.destroy();
  std::printf("%d\n", sum);
}
