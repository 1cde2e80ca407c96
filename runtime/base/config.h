// What the environment asked for, and the recording that was joined. It is settled when the program
// starts or, in standby, is asked. Forked children keep it.
//
// Like all of the runtime's globals this is constant-initialised and never freed, because hooks run
// before the first constructor and after the last destructor.
#pragma once

#include "common/recording/format/control.h"
#include "common/recording/shared/settings.h"

namespace callcap::runtime {

enum class Stage : uint8_t {
  kOwnRecording,  // Or mode never. A program that is not in standby is always here.
  kUnasked,       // It has no header.
  kInWindow,
  kClosingWindow,  // Some thread may still be using the window's memory.
};

struct Config {
  Stage stage = Stage::kOwnRecording;
  bool has_plain_bodies = false;  // Some module was built with --callcap-standby.
  bool is_for_window = false;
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
