// When and how a process ended, and how long its ticks are.
#pragma once

#include <cstdint>

#include "tools/model/profile.h"
#include "tools/reader/raw_process.h"

namespace callcap::analysis {

using reader::NodeIndex;
using reader::RawNode;
using reader::RawProcess;
using reader::RawThread;

// Clamps, since a damaged file can make any number.
uint64_t to_whole_ns(double ns);

struct Lifetime {
  double ns_per_tick = 1;
  uint64_t end_ticks = 0;
  bool end_is_known = false;
  Fate fate = Fate::kVanished;
  int status = 0;
  ClockPair start{};

  // On CLOCK_MONOTONIC.
  [[nodiscard]] int64_t ns_at(uint64_t ticks) const;
};

Lifetime find_lifetime(const RawProcess& process);

}  // namespace callcap::analysis
