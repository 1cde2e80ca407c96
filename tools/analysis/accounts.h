// How each thread's time divides into running, waiting and being queued for a processor, by the
// kernel's own account. Samples limit the waiting, and stand in where the account is missing. What
// neither tells is unknown.
#pragma once

#include <array>

#include "tools/analysis/clock_times.h"

namespace callcap::analysis {

enum State : uint8_t { kRunning, kBlocked, kQueued, kUnknown, kStates };
using ByState = std::array<double, kStates>;

struct Account {
  ByState ns{};             // They add up to the thread's time, with that of its hooks.
  double system_share = 0;  // Of its running time.
  bool is_final = false;    // Its running time is known, also where no sample saw it.
};

// `seen` is how samples have divided its time, and `deviation_ns` is how far their waits may be
// off.
Account settle_account(const RawThread& thread, double ns_per_tick, const ByState& seen,
                       double deviation_ns);

}  // namespace callcap::analysis
