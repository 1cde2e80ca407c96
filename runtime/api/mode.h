#pragma once

#include "common/recording/shared/rest.h"
#include "runtime/core/standby.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {

// Starts the process if nothing has yet, since only then is it known whether it could open its
// file. One in standby is not in mode never.
inline bool is_mode_never() {
  own_thread();
  return load(config.stage) == Stage::kOwnRecording &&
         (process.header == nullptr || process.header->mode == Mode::kNever);
}

// Null if nothing is to be added to a path just now. It needs a Visit.
inline Thread* thread_with_path() {
  Thread* thread = is_mode_never() ? nullptr : own_thread();
  return thread != nullptr && !is_resting(load(process.header->rest)) ? thread : nullptr;
}

}  // namespace callcap::runtime
