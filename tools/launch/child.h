// The program that `callcap record` runs. It gets the arguments, descriptors, signals and terminal
// that it would get if it ran in callcap's place.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/launch/group_bridge.h"
#include "tools/launch/group_witness.h"
#include "tools/launch/terminal.h"

namespace callcap::launch {

class Child {
 public:
  using Preparation = std::function<void(pid_t)>;

  // Throws Failure if it cannot be started. `prepare` runs just before it executes the program.
  explicit Child(std::vector<std::string> command, const Preparation& prepare = [](pid_t) {});

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Its wait status if it ends within the time. May return early.
  std::optional<int> wait_for(uint64_t ns);

  // Returns the status as a shell would give it, unless a signal that callcap got too has killed
  // the program. Then callcap dies of it as well: only that makes a shell's loop stop at Ctrl-C.
  int end_alike(int wait_status);

 private:
  int start(std::vector<std::string>& command, const Preparation& prepare);
  void bridge_to_new_group();
  void take(const siginfo_t& signal);
  [[nodiscard]] bool suspends_job(int stop_signal) const;
  void stop_alike();
  void leave_terminal_to_job();

  pid_t pid_ = 0;
  sigset_t received_{};
  int stop_signal_ = 0;
  bool is_stopped_ = false;
  ControllingTerminal terminal_;
  // The program would lead the job in callcap's place.
  bool leads_job_ = terminal_.exists() && getpgrp() == getpid();
  std::optional<GroupWitness> witness_;
  std::optional<GroupBridge> bridge_;
};

}  // namespace callcap::launch
