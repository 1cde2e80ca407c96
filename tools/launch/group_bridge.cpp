#include "tools/launch/group_bridge.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tools/launch/helper_process.h"
#include "tools/launch/terminal.h"

namespace callcap::launch {
namespace {

// A shell sends no signal when it brings a running job to the foreground.
constexpr int kLookForTerminalMs = 50;

// The end in the job's group is a child of the other, which so learns of the two signals that
// cannot be caught.
class BridgeEnd {
 public:
  BridgeEnd(pid_t other_group, pid_t other_end, bool gives_terminal)
      : other_group_(other_group), other_end_(other_end), gives_terminal_(gives_terminal) {}

  // Until callcap closes its socket.
  [[noreturn]] void run() const {
    sigset_t all;
    sigfillset(&all);
    pollfd inputs[] = {{.fd = signalfd(-1, &all, SFD_NONBLOCK), .events = POLLIN, .revents = 0},
                       {.fd = STDIN_FILENO, .events = POLLIN, .revents = 0}};
    while (inputs[1].revents == 0) {
      if (poll(inputs, 2, gives_terminal_ ? kLookForTerminalMs : -1) == 0)
        terminal_.pass(getpgrp(), other_group_);
      for (signalfd_siginfo signal{}; read(inputs[0].fd, &signal, sizeof signal) > 0;) take(signal);
    }
    share_fate_of_child(0);
    _exit(0);
  }

 private:
  void take(const signalfd_siginfo& signal) const {
    const auto number = static_cast<int>(signal.ssi_signo);
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    if (number == SIGCHLD) share_fate_of_child(WNOHANG | WUNTRACED);
    if (sender == other_end_ || sender == getpid()) return;
    const bool wants_terminal =
        signal.ssi_code == SI_KERNEL && (number == SIGTTIN || number == SIGTTOU);
    if (wants_terminal &&
        (terminal_.pass(other_group_, getpgrp()) || terminal_.foreground() == getpgrp())) {
      kill(0, SIGCONT);
      return;
    }
    if (number == SIGCONT && gives_terminal_) terminal_.pass(getpgrp(), other_group_);
    kill(-other_group_, number);
  }

  void share_fate_of_child(int options) const {
    int status = 0;
    if (waitpid(other_end_, &status, options) != other_end_) return;
    if (WIFSIGNALED(status)) kill(0, SIGKILL);
    if (WIFSTOPPED(status)) kill(0, SIGSTOP);
  }

  pid_t other_group_;
  pid_t other_end_;
  bool gives_terminal_;
  ControllingTerminal terminal_;
};

[[noreturn]] void run_both_ends(pid_t program_group, bool prefers_program) {
  const pid_t job_group = getpgrp();
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) BridgeEnd(program_group, parent, prefers_program).run();
  if (child < 0 || setpgid(0, program_group) != 0 || write(STDIN_FILENO, "", 1) != 1) {
    shutdown(STDIN_FILENO, SHUT_RDWR);
    wait(nullptr);
    _exit(0);
  }
  BridgeEnd(job_group, child, false).run();
}

}  // namespace

GroupBridge::GroupBridge(pid_t program_group, bool prefers_program) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  socket_ = ends[0];
  pid_ = fork();
  if (pid_ == 0) {
    become_helper_process("signal-bridge", ends[1]);
    run_both_ends(program_group, prefers_program);
  }
  close(ends[1]);
  char ready = 0;
  recv(socket_, &ready, 1, 0);
}

GroupBridge::~GroupBridge() {
  close(socket_);
  // A SIGSTOP for the program's group stops its end too.
  for (int status = 0; pid_ > 0 && waitpid(pid_, &status, WUNTRACED) > 0 && WIFSTOPPED(status);)
    kill(pid_, SIGCONT);
}

}  // namespace callcap::launch
