#include "record/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "support/failure.h"
#include "support/process.h"

namespace callcap::record {
namespace {

// The terminal sends its signals to the program as well, except that only the leader of a session
// hears of a hang-up.
bool needs_passing_on(const siginfo_t& signal, pid_t child) {
  if (signal.si_code > 0) return signal.si_signo == SIGHUP && getsid(0) == getpid();
  return signal.si_pid != getpid() && signal.si_pid != child;
}

}  // namespace

Child::Child(std::vector<std::string> command) {
  sigfillset(&awaited_);
  for (const int job_control : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT})
    sigdelset(&awaited_, job_control);
  sigset_t original_mask;
  sigprocmask(SIG_BLOCK, &awaited_, &original_mask);
  // If it is ignored, the kernel discards the exit status.
  std::signal(SIGCHLD, SIG_DFL);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original_mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&pid_, command.front().c_str(), nullptr, &attributes,
                                 as_argv(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return;
  const bool lacks_dot = error == ENOENT && access(command.front().c_str(), X_OK) == 0 &&
                         command.front().find('/') == std::string::npos;
  throw Failure("cannot run {}: {}; {}", command.front(), std::strerror(error),
                lacks_dot ? "write ./" + command.front() : "check the program's path");
}

std::optional<int> Child::wait_for(uint64_t ns) {
  const timespec timeout{.tv_sec = static_cast<time_t>(ns / 1'000'000'000),
                         .tv_nsec = static_cast<long>(ns % 1'000'000'000)};
  siginfo_t signal{};
  if (sigtimedwait(&awaited_, &signal, &timeout) < 0) return std::nullopt;
  if (signal.si_signo != SIGCHLD && needs_passing_on(signal, pid_)) kill(pid_, signal.si_signo);
  int status = 0;
  return waitpid(pid_, &status, WNOHANG) == pid_ ? std::optional(status) : std::nullopt;
}

int exit_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace callcap::record
