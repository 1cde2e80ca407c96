// Changes the level of the recording, or of any process or thread in it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/recording/format/tree.h"
#include "common/recording/shared/process_view.h"
#include "common/recording/shared/switches.h"

namespace callcap {

// Either flips a switch or, if `name` is set, names the level.
struct Change {
  Action action = Action::kNone;
  const char* name = nullptr;
  size_t name_length = 0;
};

enum class Outcome : uint8_t { kDone, kNoSuchId, kNamedAlready, kNoMailbox };

// The recording as the caller holds it.
struct RecordingHandle {
  format::Control& control;
  const char* directory;
  ProcessView own_process;
  // Asks that relative in standby to join, or all if `pid` is 0. False if there is none.
  bool (*invite)(uint32_t pid) = nullptr;
};

// Ids are those of the caller's pid namespace.
Outcome change_global(const RecordingHandle& recording, const Change& change);
Outcome change_process(const RecordingHandle& recording, uint32_t pid, const Change& change);
Outcome change_thread(const RecordingHandle& recording, uint32_t tid, const Change& change);

// No stopwatch follows it yet. `first` may be null.
Outcome change_level(format::Level& level, FirstSwitch* first, const Change& change);

// The quick ways, for a record that is at hand.
Outcome change_process(format::Control& control, const ProcessView& process, const Change& change);
Outcome change_thread(format::Control& control, const ProcessView& process, format::Thread& thread,
                      const Change& change);

}  // namespace callcap
