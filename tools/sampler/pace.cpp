#include "tools/sampler/pace.h"

#include <sched.h>

#include <algorithm>
#include <ctime>

#include "common/recording/shared/clock.h"
#include "tools/sampler/quota.h"

namespace callcap::sampler {
namespace {

constexpr double kShortestPauseNs = 100'000;
constexpr double kLongestSamplingPauseNs = 1'000'000;
constexpr double kLongestIdlePauseNs = 5'000'000;
constexpr double kLargestShareOfCore = 0.1;
// Above its slowest rate it takes less and less, from this time on, and at last only this share.
constexpr double kEagerNs = 30'000'000;
constexpr double kLastingShareOfCore = 0.025;
// With no processor idle, the sampler's time is the program's loss.
constexpr double kLargestShareOfBusyCore = 0.02;

// A container's quota is shared with the program, just as a processor is.
double usable_processors() {
  cpu_set_t allowed;
  const int count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  return std::min<double>(count, processor_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

uint64_t own_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace

Pace::Pace(uint32_t frequency)
    : frequency_(frequency),
      processors_(usable_processors()),
      start_ns_(monotonic_ns()),
      cpu_ns_(own_cpu_ns()),
      random_(start_ns_) {}

uint64_t Pace::next_pause(uint64_t now_ns, bool sampling, unsigned running_threads) {
  const uint64_t cpu = own_cpu_ns();
  cpu_per_round_ns_ += (static_cast<double>(cpu - cpu_ns_) - cpu_per_round_ns_) / 64;
  cpu_ns_ = cpu;

  // A short run needs every sample it can get; a long one soon has thousands.
  const auto elapsed = static_cast<double>(now_ns - start_ns_);
  double wanted = sampling ? std::clamp(elapsed / 5000, kShortestPauseNs, kLongestSamplingPauseNs)
                           : std::clamp(elapsed / 50, kShortestPauseNs, kLongestIdlePauseNs);
  if (sampling && frequency_ != 0) wanted = 1e9 / frequency_;
  if (frequency_ == 0) {
    const double share =
        std::max(kLargestShareOfCore * kEagerNs / (elapsed + 1), kLastingShareOfCore);
    wanted = std::max(wanted, std::min(cpu_per_round_ns_ / share, kLongestSamplingPauseNs));
  }
  const bool competes = frequency_ == 0 && running_threads + 1 > processors_;
  const double largest_share =
      (competes ? kLargestShareOfBusyCore : kLargestShareOfCore) * std::min(processors_, 1.0);
  const double pause = std::max(wanted, cpu_per_round_ns_ / largest_share);
  // A steady beat could fall into step with the program's own.
  return static_cast<uint64_t>(pause * std::uniform_real_distribution(0.5, 1.5)(random_));
}

}  // namespace callcap::sampler
