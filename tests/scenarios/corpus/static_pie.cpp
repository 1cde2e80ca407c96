// A static, position-independent C++ program with threads, exceptions and early and late calls.
// FLAGS: -static-pie
// FUNC: thrower 2000
// FUNC: caught 2000
// FUNC: outside_main 3
#include <cstdio>
#include <thread>

#define NOINLINE extern "C" __attribute__((noinline))
static volatile int armed = 1, sum;

NOINLINE void thrower() {
  if (armed) throw 1;
}
NOINLINE void caught() { sum = sum + 1; }
NOINLINE void outside_main() { sum = sum + 1; }

static struct Global {
  Global() { outside_main(); }
  ~Global() { outside_main(); }
} global;
__attribute__((used, section(".preinit_array"))) static void (*earliest)() = outside_main;

int main() {
  std::thread([] {
    for (int i = 0; i < 2000; i++) {
      try {
        thrower();
      } catch (int) {
        caught();
      }
    }
  }).join();
  std::printf("%d\n", sum);
}
