// Runs a command as if the machine had hardware counters. Its perf_event_open gives a page of plain
// memory, which the command finds at descriptor 9 too, and fills in as the kernel would.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kPageFd = 9, kUnsupported = 77 };

static int listener;

static void* answer_calls(void* unused) {
  for (;;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    struct seccomp_notif_addfd page = {.id = call.id, .srcfd = kPageFd, .newfd_flags = O_CLOEXEC};
    struct seccomp_notif_resp answer = {.id = call.id};
    answer.val = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &page);
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 2) errx(1, "name a command");
  const struct perf_event_mmap_page page = {.cap_user_rdpmc = 1, .pmc_width = 48};
  if (dup2(memfd_create("counter", 0), kPageFd) < 0 || write(kPageFd, &page, sizeof page) < 0)
    err(1, "cannot make the page");

  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (seccomp_arch_add(filter, SCMP_ARCH_X86) != 0 ||
      seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(perf_event_open), 0) != 0 ||
      seccomp_load(filter) != 0)
    errx(kUnsupported, "this kernel cannot pass a system call on to a program");
  listener = seccomp_notify_fd(filter);

  const pid_t child = fork();
  if (child == 0) {
    execvp(argv[1], argv + 1);
    err(1, "cannot run %s", argv[1]);
  }
  pthread_t thread;
  int status = 0;
  if (pthread_create(&thread, NULL, answer_calls, NULL) != 0 || waitpid(child, &status, 0) < 0)
    err(1, "cannot serve %s", argv[1]);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
