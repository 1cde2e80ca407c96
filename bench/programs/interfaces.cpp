// Prints the nanoseconds for one use of a measuring interface. Usage: interfaces KIND THREADS TIMES
#include <measure.h>

#include <callcap/api_stats.hpp>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>
#include <vector>

static double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

__attribute__((no_instrument_function)) static void repeat(char kind, const char* name, int id,
                                                           long times) {
  for (timespec time{}; kind == 'c' && times > 0; --times) {
    clock_gettime(CLOCK_MONOTONIC, &time);
    clock_gettime(CLOCK_MONOTONIC, &time);
  }
  for (; kind == 'i' && times > 0; --times) {
    Msr_Start(id);
    Msr_Stop(id);
  }
  for (; times > 0; --times) {
    CALLCAP_API_SCOPE(name);
  }
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const long times = std::atol(argv[3]);
  const char* const names[] = {"first_operation", "second_operation"};
  std::vector<std::thread> threads;
  threads.reserve(2);
  const double start = now();
  for (int index = 0; index < std::atoi(argv[2]) && index < 2; ++index) {
    threads.emplace_back(repeat, argv[1][0], names[index], Msr_Register(names[index]), times);
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%f\n", (now() - start) / static_cast<double>(times));
}
