// Exceptions are caught by type, thrown again, and carried to another thread.
// PATH: main;outer;middle;wrong_type;thrower 2000
// PATH: main;outer;middle;note 2000
// PATH: main;outer;note 2000
// PATH: receive;note 1
#include <pthread.h>

#include <cstdio>
#include <exception>
#include <stdexcept>

#define NOINLINE extern "C" __attribute__((noinline))
static volatile int armed = 1, notes;
static std::exception_ptr carried;

NOINLINE void note() { notes = notes + 1; }
NOINLINE void thrower() {
  if (armed) throw std::runtime_error("no");
}
NOINLINE void wrong_type() {
  try {
    thrower();
  } catch (int) {
    note();
  }
}
NOINLINE void middle() {
  try {
    wrong_type();
  } catch (const std::exception&) {
    note();
    throw;
  }
}
NOINLINE void outer() {
  try {
    middle();
  } catch (...) {
    carried = std::current_exception();
    note();
  }
}

NOINLINE void* receive(void* /*unused*/) {
  try {
    std::rethrow_exception(carried);
  } catch (const std::runtime_error&) {
    note();
  }
  return nullptr;
}

int main() {
  for (int i = 0; i < 2000; i++) outer();
  pthread_t thread;
  pthread_create(&thread, nullptr, receive, nullptr);
  pthread_join(thread, nullptr);
  std::printf("%d\n", notes);
}
