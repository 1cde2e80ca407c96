// Executes a program under a seccomp filter. Usage: filtered ERRNO CALL... -- PROGRAM ARGUMENT...
// The calls with these numbers fail with ERRNO. If that is 0 they are allowed, and all others kill.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const unsigned error = (unsigned)atoi(argv[1]);
  struct sock_filter rules[512] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
  unsigned short count = 1;
  int word = 2;
  for (; word < argc && strcmp(argv[word], "--") != 0; ++word) {
    rules[count++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)atoi(argv[word]), 0, 1);
    rules[count++] = (struct sock_filter)BPF_STMT(
        BPF_RET | BPF_K, error != 0 ? SECCOMP_RET_ERRNO | error : SECCOMP_RET_ALLOW);
  }
  rules[count++] = (struct sock_filter)BPF_STMT(
      BPF_RET | BPF_K, error != 0 ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS);
  const struct sock_fprog filter = {count, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    return 2;
  execv(argv[word + 1], argv + word + 1);
  return 2;
}
