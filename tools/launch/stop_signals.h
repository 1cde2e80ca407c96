// While one lives, Ctrl-C and its like do not end this process, and can be waited for.
#pragma once

#include <csignal>
#include <cstdint>
#include <initializer_list>

namespace callcap::launch {

class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, &previous_);
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals() {
    while (wait(0)) {
    }
    pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

  // Returns whether one has come. `ns` is less than a second.
  [[nodiscard]] bool wait(uint64_t ns) const {
    const timespec pause{.tv_sec = 0, .tv_nsec = static_cast<long>(ns)};
    return sigtimedwait(&signals_, nullptr, &pause) > 0;
  }

 private:
  sigset_t signals_{};
  sigset_t previous_{};
};

}  // namespace callcap::launch
