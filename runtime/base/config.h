// What the environment asked for, and the recording that was joined. It is settled when the program
// starts, and forked children keep it.
//
// Like all of the runtime's globals this is constant-initialised and never freed, because hooks run
// before the first constructor and after the last destructor.
#pragma once

#include "common/recording/format/control.h"
#include "common/recording/shared/settings.h"

namespace callcap::runtime {

struct Config {
  Mode mode = Mode::kAdaptive;
  ClockSource clock = ClockSource::kMonotonic;
  uint32_t prof = 0;
  uint32_t rank = 0;
  uint32_t first_pid = 0;
  bool waits = false;
  uint64_t budget = kDefaultBudget;
  uint64_t sampler_id = 0;
  format::Control* control = nullptr;  // Null until the environment has been read.
  text::Path directory{nullptr};
  text::Path live_directory{nullptr};

  [[nodiscard]] bool is_away_from_home() const {
    return !text::equal(directory.c_str(), live_directory.c_str());
  }
};

[[gnu::visibility("hidden")]] inline constinit Config config;

}  // namespace callcap::runtime
