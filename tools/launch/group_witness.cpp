#include "tools/launch/group_witness.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tools/launch/helper_process.h"

namespace callcap::launch {
namespace {

// A service manager signals the processes of a group one by one.
constexpr timespec kPatience{.tv_sec = 0, .tv_nsec = 20'000'000};
// Only a witness that someone has stopped takes this long.
constexpr int kLongestAnswerMs = 5000;

// Answers each signal's number with itself if it came, and else with 0.
[[noreturn]] void answer_questions(int socket) {
  become_helper_process("signal-witness", socket);
  for (int signal = 0; read(STDIN_FILENO, &signal, sizeof signal) == sizeof signal;) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    if (sigtimedwait(&wanted, nullptr, &kPatience) != signal) signal = 0;
    if (write(STDIN_FILENO, &signal, sizeof signal) < 0) break;
  }
  _exit(0);
}

}  // namespace

GroupWitness::GroupWitness() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
  socket_ = ends[0];
  pid_ = fork();
  if (pid_ == 0) answer_questions(ends[1]);
  close(ends[1]);
}

GroupWitness::~GroupWitness() {
  close(socket_);
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

bool GroupWitness::also_got(int signal) const {
  int answer = 0;
  pollfd reply{.fd = socket_, .events = POLLIN, .revents = 0};
  return send(socket_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         poll(&reply, 1, kLongestAnswerMs) > 0 && read(socket_, &answer, sizeof answer) > 0 &&
         answer == signal;
}

}  // namespace callcap::launch
