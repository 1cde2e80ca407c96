// The program that `callcap record` runs. Signals sent to callcap reach it.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace callcap::record {

class Child {
 public:
  // Throws Failure if it cannot be started.
  explicit Child(std::vector<std::string> command);

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Its wait status if it ends within the time. May return early.
  std::optional<int> wait_for(uint64_t ns);

 private:
  pid_t pid_ = 0;
  sigset_t awaited_{};
};

// As a shell would give it.
int exit_status_of(int wait_status);

}  // namespace callcap::record
