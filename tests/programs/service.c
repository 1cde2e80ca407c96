// A service that takes orders from the pipe `in`, such as "r 100", and answers each on `out`.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "prelude.h"

static int orders;
static int answers;

LEAF(leaf)

KEEP static void request(void) {
  leaf();
  leaf();
  OPAQUE();
}

KEEP static void requests(long count) {
  REPEAT (count) request();
  OPAQUE();
}

// It makes so many paths that they take megabytes.
#define LEVEL(name, next)                       \
  KEEP static void name##0(void) {              \
    next##0(), next##1(), next##2(), next##3(); \
    OPAQUE();                                   \
  }                                             \
  KEEP static void name##1(void) {              \
    next##0(), next##1(), next##2(), next##3(); \
    OPAQUE();                                   \
  }                                             \
  KEEP static void name##2(void) {              \
    next##0(), next##1(), next##2(), next##3(); \
    OPAQUE();                                   \
  }                                             \
  KEEP static void name##3(void) {              \
    next##0(), next##1(), next##2(), next##3(); \
    OPAQUE();                                   \
  }
LEAF(twig0)
LEAF(twig1)
LEAF(twig2)
LEAF(twig3)
LEVEL(a, twig)
LEVEL(b, a)
LEVEL(c, b)
LEVEL(d, c)
LEVEL(e, d)
LEVEL(f, e)
LEVEL(g, f)

KEEP static void many_paths(void) {
  g0(), g1(), g2(), g3();
  OPAQUE();
}

KEEP static void* in_thread(void* count) {
  requests((long)count);
  return NULL;
}

KEEP static void* for_ever(void* unused) {
  for (;;) requests(1000);
  return unused;
}

KEEP static void start_thread(long count, int stays_busy) {
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, NULL, stays_busy ? for_ever : in_thread, (void*)count) == 0);
  if (!stays_busy) pthread_join(thread, NULL);
}

KEEP static void in_child(long count, int executes) {
  const pid_t child = fork();
  if (child != 0) {
    expect_clean_exit(child);
  } else if (executes) {
    char* const no_environment[] = {NULL};
    execle("./app", "./app", "once", NULL, no_environment);
  } else {
    requests(count);
    _exit(0);
  }
}

KEEP static void become_daemon(void) {
  for (int fd = 0; fd < 1024; ++fd) {
    if (fd != orders && fd != answers) close(fd);
  }
  CHECK(chroot("empty") == 0 && chdir("/") == 0 && setgid(65534) == 0 && setuid(65534) == 0);
}

KEEP static void nap(long milliseconds) {
  usleep(milliseconds * 1000);
  OPAQUE();
}

KEEP static void spawn_as_nobody(void) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) _exit(setuid(65534) == 0 || geteuid() != 0 ? 0 : 1);
  expect_clean_exit(child);
}

// The compiler cannot see that it installs a filter.
KEEP static void forbid_shared_memory(void) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_shmget, 2, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_shmctl, 1, 0),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  int (*volatile control)(int, ...) = prctl;
  CHECK(control(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
  CHECK(control(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter) == 0);
}

KEEP static void on_signal(int number) { requests(number); }

// Below it lies memory that faults.
UNHOOKED static void use_small_signal_stack(void) {
  const size_t guard = 65536;
  const size_t size = 4608 + sysconf(_SC_MINSIGSTKSZ);
  char* memory = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const stack_t stack = {.ss_sp = memory + guard, .ss_size = size};
  const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_RESTART};
  CHECK(mprotect(stack.ss_sp, size, PROT_READ | PROT_WRITE) == 0);
  CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGHUP, &action, NULL) == 0);
}

static ucontext_t scheduler;
static ucontext_t fiber;
static int (*volatile swap)(ucontext_t*, const ucontext_t*) = swapcontext;

KEEP static void slow_request(void) {
  swap(&fiber, &scheduler);
  request();
  OPAQUE();
}

KEEP static void in_fiber(void) {
  for (;;) slow_request();
}

KEEP static void run_fiber(void) {
  const size_t size = 1 << 18;  // So large that it is mapped beside the local storage.
  if (fiber.uc_stack.ss_sp == NULL) {
    int (*volatile get)(ucontext_t*) = getcontext;
    get(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = malloc(size), .ss_size = size};
    makecontext(&fiber, in_fiber, 0);
  }
  swap(&scheduler, &fiber);
}

UNHOOKED static char await_order(long* count) {
  char line[32] = "";
  CHECK(write(answers, "\n", 1) == 1 && read(orders, line, sizeof line - 1) > 0);
  *count = strtol(line + 1, NULL, 10);
  return line[0];
}

KEEP static void serve(void) {
  long count = 0;
  for (char order = 0; (order = await_order(&count)) != 'q';) {
    if (order == 'r') requests(count);
    if (order == 'm') many_paths();
    if (order == 'n') nap(count);
    if (order == 'f' || order == 'x') in_child(count, order == 'x');
    if (order == 'd') become_daemon();
    if (order == 'v') spawn_as_nobody();
    if (order == 's') forbid_shared_memory();
    if (order == 'a') use_small_signal_stack();
    if (order == 'y') run_fiber();
    if (order == 't' || order == 'b') start_thread(count, order == 'b');
  }
}

int main(int count, char** words) {
  if (count > 1) {
    requests(7);
    return words[1][0] == 'o' ? 0 : 1;
  }
  orders = open("in", O_RDWR);
  answers = open("out", O_RDWR);
  serve();
  return 0;
}
