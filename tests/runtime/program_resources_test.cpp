// The runtime must take nothing that the program needs, and must not get it killed.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(Guest);

// After the filter it starts a thread, makes new paths, marks, switches and forks.
constexpr const char* kSandboxed = R"(#include <linux/filter.h>
  #include <linux/seccomp.h>
  #include <sys/prctl.h>
  #include <sys/syscall.h>
  LEAF(work)
  template <int Depth, int Side> KEEP void branch() {
    if constexpr (Depth > 0) branch<Depth - 1, 0>(), branch<Depth - 1, 1>();
    OPAQUE();
  }
  void* in_thread(void*) { work(); return 0; }
  int main(int count, char** words) {
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    sock_fprog filter = {4, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK((count > 1 ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) == 0);
    run_thread(in_thread, 0);
    branch<9, 0>();
    MarkCAP(1);
    SuspendProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID);
    ResumeProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID);
    pid_t child = fork();
    if (child == 0) { work(); exit(0); }
    expect_clean_exit(child);
  })";

TEST_P(Guest, NoSystemCallThatAFilterKillsFor) {
  for (const char* call : {"SYS_openat", "SYS_truncate", "SYS_gettid", "SYS_prlimit64"}) {
    build_cxx(kSandboxed, fmt::format("{} -DCALL={}", GetParam(), call));
    for (const char* way : {"", "by-seccomp"}) {
      record("--mode counts", way);
      EXPECT_EQ(calls()["in_thread;work"], 1) << call;
      EXPECT_EQ(by_function(calls())["branch<0, 1>"], 256) << call;
    }
  }
}

TEST_P(Guest, AChildThatAFilterKeepsFromItsFileIsReportedLost) {
  build_cxx(kSandboxed, std::string(GetParam()) + " -DCALL=SYS_openat");
  record();
  EXPECT_THAT(report(), HasSubstr("1 process lost"));
}

TEST_P(Guest, StrictSeccompIsSurvived) {
  build_c(R"(#include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    LEAF(work)
    int main(void) { CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0); REPEAT(5000) work(); syscall(SYS_exit, 0); })",
          GetParam());
  record();
  EXPECT_EQ(calls()["main;work"], 5000);
}

TEST_P(Guest, CountersTakeNoDescriptors) {
  build_c(R"(#include <fcntl.h>
    pthread_barrier_t ready;
    void* stay(void* unused) { pthread_barrier_wait(&ready); pause(); return unused; }
    int main(void) {
      pthread_t thread;
      const int before = dup(0);
      close(before);
      pthread_barrier_init(&ready, 0, 21);
      REPEAT(20) pthread_create(&thread, 0, stay, 0);
      pthread_barrier_wait(&ready);
      CHECK(dup(0) == before);
    })",
          GetParam());
  record("--counter page-faults,context-switches");
  EXPECT_EQ(calls()["stay"], 20);
}

TEST_P(Guest, AForkedChildNeedsNoLockOfTheLoader) {
  build_c(R"(#include <link.h>
    static _Atomic int inside, forked;
    int hold(struct dl_phdr_info* module, size_t size, void* data) { for (inside = 1; !forked;) usleep(1000); return 1; }
    void* walk(void* unused) { dl_iterate_phdr(hold, 0); return 0; }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, walk, 0);
      while (!inside) usleep(1000);
      pid_t child = fork();
      if (child == 0) { alarm(60); _CAP_Start_Profiling(main, getppid); _CAP_End_Profiling(main); _exit(0); }
      forked = 1;
      expect_clean_exit(child);
    })",
          GetParam());
  record();
  EXPECT_EQ(calls()["main;getppid"], 1);
}

TEST_P(Guest, AForkedChildSurvivesTheGrowthOfItsParentsTree) {
  // Through pointers, so that the child writes nothing before its first hook.
  build_c(R"(LEAF(work) LEAF(hot)
    pid_t (*volatile do_fork)(void) = fork;
    ssize_t (*volatile do_read)(int, void*, size_t) = read;
    int main(void) {
      int ends[2]; char byte;
      CHECK(pipe(ends) == 0);
      pid_t child = do_fork();
      if (child == 0) { do_read(ends[0], &byte, 1); work(); _exit(0); }
      REPEAT(1000) hot();
      CHECK(write(ends[1], "", 1) == 1);
      expect_clean_exit(child);
    })",
          GetParam());
  record("--mode counts");
  EXPECT_EQ(calls()["main;work"], 1);
}

TEST_P(Guest, GenerationsOfForkDoNotFillTheAddressSpace) {
  build_c(R"(LEAF(work)
    int main(void) {
      REPEAT(30) { work(); pid_t child = fork(); if (child != 0) { expect_clean_exit(child); return 0; } }
      CHECK(malloc(1 << 30) != 0);
    })",
          GetParam());
  record();
  EXPECT_EQ(calls()["main;work"], 30);
  EXPECT_THAT(warnings(), Not(Contains("limit-reached")));
}

TEST_P(Guest, APluginIsRecordedEvenIfItsHostHasNoStaticTlsLeft) {
  write(
      "filler.c",
      R"(static __thread char room[SIZE] __attribute__((tls_model("initial-exec"))); char* get(void) { return room; })");
  write("plugin.c",
        "__attribute__((noinline)) int twice(int x) { return 2 * x; } int run(int x) { return "
        "twice(x) + 1; }");
  write("host.c", R"(#include <dlfcn.h>
    int main(int count, char** words) {
      for (int i = 1; i < count; i++) dlopen(words[i], RTLD_NOW);
      int (*run)(int) = dlsym(dlopen("./plugin.so", RTLD_NOW), "run");
      for (int i = 0; i < 100; i++) if (run(i) != 2 * i + 1) return 1;
    })");
  ok(fmt::format(
      R"(set -e; flags='{}'; $CLANG $flags host.c -o app; callcap cc $flags -shared -fPIC plugin.c -o plugin.so
    for size in 1024 512 256 128 64 32 16 8 4; do $CLANG $flags -shared -fPIC -DSIZE=$size filler.c -o $size.fill; done)",
      GetParam()));
  for (const std::string fillers : {"", "$(ls -rv ./*.fill)"}) {
    const Result result =
        run("rm -rf rec; CALLCAP_MODE=counts CALLCAP_OUTPUT=rec ./app " + fillers);
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err.find("no static TLS") != std::string::npos, !fillers.empty())
        << result.err;
    EXPECT_EQ(calls(), (Counts{{"run", 100}, {"run;twice", 100}}));
  }
}

TEST_P(Guest, AMarkWritesAsLittleWithALargeTreeAsWithASmallOne) {
  build_cxx(R"(LEAF(work)
    template <int Depth, int Side> KEEP void branch() { if constexpr (Depth > 0) branch<Depth - 1, 0>(), branch<Depth - 1, 1>(); OPAQUE(); }
    int main(int count, char** words) { branch<14, 0>(); REPEAT(atoi(words[1])) { MarkCAP(repetition + 1); work(); } })",
            GetParam());
  record("--mode counts", "1");
  const int with_one = std::stoi(ok("du -sk rec"));
  record("--mode counts", "20");
  EXPECT_LT(std::stoi(ok("du -sk rec")), 2 * with_one);
  EXPECT_EQ(calls("--between 4,6"), (Counts{{"main;work", 2}}));
}

using Libseccomp = Sandbox;

TEST_F(Libseccomp, ItsFiltersAreKnownToo) {
  build_c(R"(#include <seccomp.h>
    LEAF(work)
    int main(void) {
      scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ALLOW);
      seccomp_rule_add(rules, SCMP_ACT_KILL_PROCESS, SCMP_SYS(prctl), 0);
      seccomp_rule_add(rules, SCMP_ACT_KILL_PROCESS, SCMP_SYS(truncate), 0);
      CHECK(seccomp_load(rules) == 0);
      pid_t child = fork();
      if (child == 0) { work(); exit(0); }
      expect_clean_exit(child);
    })",
          "-O2 -lseccomp");
  record();
  EXPECT_EQ(calls()["main;work"], 1);
}

}  // namespace
}  // namespace callcap::test
