#include "tools/launch/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "common/support/failure.h"
#include "common/support/process.h"

namespace callcap::launch {
namespace {

// Nothing tells a parent that its child has made a process group.
constexpr uint64_t kLongestWaitForNewGroupNs = 10'000'000;

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

bool is_pending(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, signal) == 1;
}

bool leads_session() { return getsid(0) == getpid(); }

// Lets the signal do to callcap what it does by default.
void suffer(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

// Whoever reads a pipe that the program closes must see its end. Our own descriptors close on exec.
void let_go_of_inherited_descriptors() {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    const int fd = std::stoi(entry.path().filename());
    if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0) dup2(nothing, fd);
  }
  close(nothing);
}

// Some shells make their pipelines of sockets.
bool is_pipe(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

}  // namespace

// Returns 0 or an error number.
int Child::start(std::vector<std::string>& command, const Preparation& prepare) {
  const sigset_t all = all_signals();
  sigset_t original_mask;
  sigprocmask(SIG_BLOCK, &all, &original_mask);
  // If it is ignored, the kernel discards the exit status.
  const auto original_action = std::signal(SIGCHLD, SIG_DFL);
  int report[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) != 0) return errno;
  pid_ = fork();
  if (pid_ < 0) return errno;
  int error = 0;
  if (pid_ == 0) {
    // The witness must be there before the program can send a signal.
    close(report[0]);
    if (char go = 0; read(report[1], &go, 1) != 1) _exit(126);
    std::signal(SIGCHLD, original_action);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    execvp(command.front().c_str(), as_argv(command).data());
    error = errno;
    _exit(write(report[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  close(report[1]);
  witness_.emplace();
  // In a pipeline it shares the terminal with the other commands, so it stays in their group for as
  // long as it will.
  if (leads_job_ && !is_pipe(STDOUT_FILENO) && !is_pipe(STDERR_FILENO) && setpgid(pid_, 0) == 0) {
    bridge_.emplace(pid_, true);
    terminal_.pass(getpgrp(), pid_);
  }
  prepare(pid_);
  send(report[0], "", 1, MSG_NOSIGNAL);
  if (read(report[0], &error, sizeof error) > 0) {
    waitpid(pid_, nullptr, 0);
    leave_terminal_to_job();
  }
  close(report[0]);
  return error;
}

Child::Child(std::vector<std::string> command, const Preparation& prepare) {
  if (const int error = start(command, prepare); error != 0) {
    const bool lacks_dot = error == ENOENT && access(command.front().c_str(), X_OK) == 0 &&
                           command.front().find('/') == std::string::npos;
    throw Failure("cannot run {}: {}; {}", command.front(), std::strerror(error),
                  lacks_dot ? "write ./" + command.front() : "check the program's path");
  }
  let_go_of_inherited_descriptors();
}

void Child::bridge_to_new_group() {
  if (getpgid(pid_) != pid_ || getsid(pid_) != getsid(0)) return;
  bridge_.emplace(pid_, false);
  kill(-pid_, SIGCONT);  // It may have been stopped for using the terminal already.
}

void Child::take(const siginfo_t& signal) {
  const int number = signal.si_signo;
  const bool is_from_kernel = signal.si_code > 0;
  const bool is_about_callcap =
      is_from_kernel ? number == SIGCHLD || number == SIGXCPU : signal.si_pid == getpid();
  if (is_about_callcap) return;
  sigaddset(&received_, number);
  const bool stops = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
  if (stops) stop_signal_ = number;
  if (number == SIGCONT) stop_signal_ = 0;

  // The witness forgets a signal that stops as soon as SIGCONT comes.
  if (witness_->also_got(number) || (stops && is_from_kernel) ||
      (bridge_ && signal.si_pid == bridge_->sender())) {
    // A group that the program makes would be callcap's only if callcap leads that.
    if (!bridge_ && getpgrp() == getpid() && getpgid(pid_) == pid_) kill(-pid_, number);
    return;
  }
  // A program that signals its parent, to say that it is ready, means the one that started callcap.
  const bool is_from_child = !is_from_kernel && signal.si_pid == pid_;
  const pid_t addressee = is_from_child ? getppid() : pid_;
  if (addressee == 0) return;
  signal.si_code == SI_QUEUE ? sigqueue(addressee, number, signal.si_value)
                             : kill(addressee, number);
}

// After SIGSTOP only if the program has the terminal, which the shell must then take back.
bool Child::suspends_job(int stop_signal) const {
  return stop_signal == SIGTSTP || (stop_signal == SIGSTOP && leads_job_ &&
                                    terminal_.foreground() == pid_ && !is_pending(SIGCONT));
}

// At Ctrl-Z the shell waits for callcap to stop, which it does if the program has.
void Child::stop_alike() {
  const int signal = std::exchange(stop_signal_, 0);
  if (!bridge_ || !leads_session()) {
    suffer(signal);
  } else if (signal != SIGSTOP) {
    // The kernel would have discarded the signal, since there is no shell to continue the job.
    kill(-pid_, SIGCONT);
  }
}

void Child::leave_terminal_to_job() {
  if (!bridge_) return;
  bridge_.reset();
  // When a session's leader ends, the group in the foreground is to get SIGHUP.
  if (!leads_session()) terminal_.pass(pid_, getpgrp());
}

std::optional<int> Child::wait_for(uint64_t ns) {
  if (leads_job_ && !bridge_) {
    bridge_to_new_group();
    ns = std::min(ns, kLongestWaitForNewGroupNs);
  }
  const timespec timeout{.tv_sec = static_cast<time_t>(ns / 1'000'000'000),
                         .tv_nsec = static_cast<long>(ns % 1'000'000'000)};
  const sigset_t all = all_signals();
  siginfo_t signal{};
  if (sigtimedwait(&all, &signal, &timeout) < 0) return std::nullopt;
  take(signal);
  for (int status = 0; waitpid(pid_, &status, WNOHANG | WUNTRACED | WCONTINUED) == pid_;) {
    if (WIFEXITED(status) || WIFSIGNALED(status)) {
      leave_terminal_to_job();
      return status;
    }
    is_stopped_ = WIFSTOPPED(status);
    if (is_stopped_ && suspends_job(WSTOPSIG(status))) stop_signal_ = WSTOPSIG(status);
  }
  if (is_stopped_ && stop_signal_ != 0) stop_alike();
  return std::nullopt;
}

int Child::end_alike(int wait_status) {
  witness_.reset();
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  if (sigismember(&received_, signal) == 1 || is_pending(signal)) {
    prctl(PR_SET_DUMPABLE, 0);  // A core file of callcap would overwrite the program's.
    suffer(signal);
  }
  return 128 + signal;
}

}  // namespace callcap::launch
