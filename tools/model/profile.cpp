#include "model/profile.h"

#include <algorithm>

namespace callcap {

std::string Process::program() const {
  const std::string path = command.substr(0, command.find(' '));
  return path.substr(path.rfind('/') + 1);
}

bool Profile::has_times() const {
  return std::ranges::any_of(processes,
                             [](const Process& one) { return one.mode != format::Mode::kCounts; });
}

bool Profile::has_longest() const {
  return std::ranges::all_of(processes,
                             [](const Process& one) { return one.mode == format::Mode::kExact; });
}

int64_t Profile::start_ns() const {
  return std::ranges::min_element(processes, {}, &Process::start_ns)->start_ns;
}

int64_t Profile::end_ns() const {
  return std::ranges::max_element(processes, {}, &Process::end_ns)->end_ns;
}

uint64_t Profile::sum_over_threads(uint64_t Thread::* field) const {
  uint64_t sum = 0;
  for (const Thread& thread : threads) sum += thread.*field;
  return sum;
}

uint64_t Profile::thread_count(const ThreadGroup& group) const {
  uint64_t count = 0;
  for (const uint32_t thread : group.threads) count += threads[thread].threads;
  return count;
}

}  // namespace callcap
