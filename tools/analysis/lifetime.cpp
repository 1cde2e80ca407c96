#include "tools/analysis/lifetime.h"

#include <sys/wait.h>

#include <algorithm>

namespace callcap::analysis {
namespace {

using SamplerState = reader::RawSampler::State;
using Ending = RawProcess::Ending;

void find_fate(const RawProcess& process, Lifetime& lifetime) {
  const auto sampler_says = [&](SamplerState state) {
    return process.sampler && process.sampler->state == state;
  };
  const bool is_reaped = sampler_says(SamplerState::kProcessReaped);
  const int status = is_reaped ? process.sampler->wait_status : 0;
  if (sampler_says(SamplerState::kCopied)) {
    lifetime.fate = Fate::kSnapshot;
  } else if (WIFSIGNALED(status)) {
    lifetime.fate = Fate::kKilled;
    lifetime.status = WTERMSIG(status);
  } else if (process.ending == Ending::kExec) {
    lifetime.fate = Fate::kReplaced;
  } else if (is_reaped || process.ending == Ending::kExit) {
    lifetime.fate = Fate::kExited;
    lifetime.status = is_reaped ? WEXITSTATUS(status) : process.exit_status;
  } else if (process.now) {
    lifetime.fate = Fate::kRunning;
  }
}

}  // namespace

uint64_t to_whole_ns(double ns) {
  constexpr double kOverThirtyYears = 1e18;
  return ns > 0 ? static_cast<uint64_t>(std::min(ns + 0.5, kOverThirtyYears)) : 0;
}

int64_t Lifetime::ns_at(uint64_t ticks) const {
  const auto elapsed = static_cast<double>(static_cast<int64_t>(ticks - start.ticks));
  return static_cast<int64_t>((start.ns & (UINT64_MAX >> 2U)) + to_whole_ns(elapsed * ns_per_tick));
}

Lifetime find_lifetime(const RawProcess& process) {
  ClockPair latest = process.latest;
  if (process.sampler && process.sampler->last_look.ticks > latest.ticks)
    latest = process.sampler->last_look;
  if (process.now) latest = *process.now;

  Lifetime lifetime;
  lifetime.start = process.start;
  if (latest.ticks > process.start.ticks && latest.ns > process.start.ns) {
    lifetime.ns_per_tick = static_cast<double>(latest.ns - process.start.ns) /
                           static_cast<double>(latest.ticks - process.start.ticks);
  }
  const bool said_goodbye = process.ending != Ending::kUnknown;
  lifetime.end_ticks =
      std::max(said_goodbye ? process.end_ticks : latest.ticks, process.start.ticks);
  for (const RawThread& thread : process.threads)
    lifetime.end_ticks = std::max(lifetime.end_ticks, thread.last_event_ticks.value_or(0));
  lifetime.end_is_known = said_goodbye || process.now ||
                          (process.sampler && process.sampler->last_look.ticks != 0 &&
                           process.sampler->state >= SamplerState::kProcessGone);
  find_fate(process, lifetime);
  return lifetime;
}

}  // namespace callcap::analysis
