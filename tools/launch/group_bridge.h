// A shell knows a job by the process group of its first process, which is callcap. A program that
// leads a group, as it would in callcap's place, is therefore outside its job. This makes the two
// groups act as one: a small process in each passes on its group's signals, and takes the terminal
// from the other when a member needs it.
#pragma once

#include <sys/types.h>

namespace callcap::launch {

class GroupBridge {
 public:
  // All signals must be blocked. With `prefers_program`, that group gets the terminal whenever the
  // job is brought to the foreground.
  GroupBridge(pid_t program_group, bool prefers_program);
  GroupBridge(const GroupBridge&) = delete;
  GroupBridge& operator=(const GroupBridge&) = delete;
  // Waits until the signals that have come so far are passed on.
  ~GroupBridge();

  // Of the signals that it passes on to the job's group.
  [[nodiscard]] pid_t sender() const { return pid_; }

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace callcap::launch
