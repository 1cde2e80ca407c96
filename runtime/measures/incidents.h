// The state behind measure.h.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/base/on_demand.h"
#include "runtime/measures/named_values.h"

namespace callcap::runtime {

// From an Msr_Init, or a first Msr_Register, to the outermost Msr_Terminate. A forked child keeps
// it.
struct IncidentSession {
  bool started;
  bool paused;
  uint32_t depth;
  uint32_t count;
  uint32_t log_size;
  int64_t time_zero_ns;
  OnDemand<std::array<Name*, kMaxMeasureNames + 1>> names;

  [[nodiscard]] Name*& by_id(uint32_t id) const { return (*names.get())[id]; }
};

[[gnu::visibility("hidden")]] extern constinit IncidentSession incident_session;

}  // namespace callcap::runtime
