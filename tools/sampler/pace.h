// How long the sampler sleeps between rounds.
#pragma once

#include <cstdint>
#include <random>

namespace callcap::sampler {

class Pace {
 public:
  explicit Pace(uint32_t frequency);

  uint64_t next_pause(uint64_t now_ns, bool sampling, unsigned running_threads);

 private:
  uint32_t frequency_;
  double processors_;
  uint64_t start_ns_;
  uint64_t cpu_ns_;
  double cpu_per_round_ns_ = 0;
  std::minstd_rand random_;
};

}  // namespace callcap::sampler
