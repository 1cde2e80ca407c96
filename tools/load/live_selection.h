#pragma once

#include "common/recording/store/live_recording.h"
#include "tools/load/selection.h"

namespace callcap {

// Selects a running thread, or else a process, by its id as the caller sees it. Ids of 0 are none.
inline Selection select_task(const recording::LiveRecording& live, uint32_t pid, uint32_t tid) {
  if (pid == 0 && tid == 0) return {};
  const Membership member = live.find(tid != 0 ? tid : pid);
  const auto as_patterns = [](uint32_t given, uint32_t own) {
    return given != 0 ? Patterns{std::to_string(own != 0 ? own : given)} : Patterns{};
  };
  Selection selection(as_patterns(tid, member.ids.own_tid), as_patterns(pid, member.ids.own_pid));
  selection.serial = member.serial;
  return selection;
}

}  // namespace callcap
