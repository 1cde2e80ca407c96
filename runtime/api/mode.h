#pragma once

#include "runtime/core/state.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {

// Starts the process if nothing has yet, since only then is it known whether it could open its
// file.
inline bool is_mode_never() {
  own_thread();
  return process.header == nullptr || process.header->mode == Mode::kNever;
}

}  // namespace callcap::runtime
