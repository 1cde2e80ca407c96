// The controlling terminal. All signals must be blocked while it is used.
#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace callcap::launch {

class ControllingTerminal {
 public:
  ControllingTerminal() = default;
  ControllingTerminal(const ControllingTerminal&) = delete;
  ControllingTerminal& operator=(const ControllingTerminal&) = delete;
  ~ControllingTerminal() { close(fd_); }

  [[nodiscard]] bool exists() const { return fd_ >= 0; }

  // Puts one process group in the foreground, if the other is there. Returns whether it has.
  bool pass(pid_t from, pid_t to) const {  // NOLINT(modernize-use-nodiscard)
    return tcgetpgrp(fd_) == from && tcsetpgrp(fd_, to) == 0;
  }
  [[nodiscard]] pid_t foreground() const { return tcgetpgrp(fd_); }

 private:
  int fd_ = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
};

}  // namespace callcap::launch
