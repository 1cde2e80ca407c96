#include "reader/lifetime.h"

#include <sys/wait.h>

#include <algorithm>

#include "common/clock.h"
#include "format/gate.h"

namespace callcap::reader {
namespace {

using SamplerState = format::Samples::State;

uint64_t last_event_of_any_thread(const RawProcess& process) {
  const uint64_t start = process.header.start.ticks;
  int64_t latest = 0;
  for (const RawThread& thread : process.threads) {
    if (!format::gate::is_open(thread.record.gate) || thread.record.last_event == 0) continue;
    const uint64_t reading_at_start = format::gate::reading(thread.record.gate, start);
    latest =
        std::max(latest, format::gate::ticks_between(reading_at_start, thread.record.last_event));
  }
  return start + static_cast<uint64_t>(latest);
}

void find_fate(const RawProcess& process, Lifetime& lifetime) {
  const format::Process& header = process.header;
  if (process.sampler && process.sampler->state == SamplerState::kCopied) {
    lifetime.fate = Fate::kSnapshot;
  } else if (header.ending == format::Ending::kExec) {
    lifetime.fate = Fate::kReplaced;
  } else if (process.sampler && process.sampler->state == SamplerState::kProcessReaped) {
    const auto status = static_cast<int>(process.sampler->wait_status);
    lifetime.fate = WIFSIGNALED(status) ? Fate::kKilled : Fate::kExited;
    lifetime.status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  } else if (header.ending == format::Ending::kExit) {
    lifetime.fate = Fate::kExited;
    lifetime.status = static_cast<int>(header.exit_status);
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

Lifetime find_lifetime(const RawProcess& process, bool running) {
  const format::Process& header = process.header;
  format::ClockPair latest = header.latest[header.latest_index];
  if (process.sampler && process.sampler->last_look.ticks > latest.ticks) {
    latest = process.sampler->last_look;
  }
  if (running) latest = read_clock_pair(header.clock);

  Lifetime lifetime;
  lifetime.start = header.start;
  if (latest.ticks > header.start.ticks && latest.ns > header.start.ns) {
    lifetime.ns_per_tick = static_cast<double>(latest.ns - header.start.ns) /
                           static_cast<double>(latest.ticks - header.start.ticks);
  }
  const bool said_goodbye = header.ending != format::Ending::kUnknown;
  lifetime.end_ticks =
      std::max(said_goodbye ? header.end_ticks : latest.ticks, last_event_of_any_thread(process));
  lifetime.end_is_known = said_goodbye || running ||
                          (process.sampler && process.sampler->last_look.ticks != 0 &&
                           process.sampler->state >= SamplerState::kProcessGone);
  find_fate(process, lifetime);
  if (running && lifetime.fate == Fate::kVanished) lifetime.fate = Fate::kRunning;
  return lifetime;
}

}  // namespace callcap::reader
