// When and how a process ended, and how long its ticks are.
#pragma once

#include <cstdint>

#include "model/profile.h"
#include "reader/raw_process.h"

namespace callcap::reader {

// Clamps, since a damaged file can make any number.
uint64_t to_whole_ns(double ns);

struct Lifetime {
  double ns_per_tick = 1;
  uint64_t end_ticks = 0;
  bool end_is_known = false;
  Fate fate = Fate::kVanished;
  int status = 0;
  format::ClockPair start{};

  // On CLOCK_MONOTONIC.
  [[nodiscard]] int64_t ns_at(uint64_t ticks) const;
};

Lifetime find_lifetime(const RawProcess& process, bool running);

}  // namespace callcap::reader
